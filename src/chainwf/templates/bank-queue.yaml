version: 1
name: bank-queue
description: The queues of a bank's branches, as they are now, as they were, and teller by teller.
params:
  tickets:
    type: path
    default: data/synthetic-tickets.jsonl
  # tickets, calls or collected: a file under parts/ that gives the nine fields.
  layout: tickets
  # hour, day, month or year
  unit: day
dashboard:
  filters: [bank_code, job, day]
  refresh: 10s
nodes:
  tickets:
    type: call
    workflow: parts/bank-${layout}.yaml
    params:
      source: $tickets

  # Now, which is when the latest ticket was drawn.
  present:
    type: derive
    input: tickets
    columns:
      now: max(generator_time) OVER ()
  branches:
    type: group_by
    input: present
    keys: [bank_code]
    aggregates:
      now_serving: arg_max(number, epoch(teller_start_time) + number / 1e6) FILTER (teller_start_time <= now)
      being_served: count(*) FILTER (teller_start_time <= now AND teller_end_time > now)
      waiting: count(*) FILTER (coalesce(teller_start_time, generator_time + to_seconds(generator_wait_time)) > now)
  board_chart:
    type: chart
    input: branches
    kind: table
    title: "Now: the number being served"
  queues_chart:
    type: chart
    input: branches
    kind: bar
    x: bank_code
    y: [being_served, waiting]
    title: "Now: customers in each branch"

  # Waiting
  visits:
    type: derive
    input: tickets
    columns:
      day: CAST(generator_time AS DATE)
      hour: hour(generator_time)
      period: date_trunc($unit, generator_time)
      waited: if(generator_wait_time > 0, 1, 0)
      wait_minutes: generator_wait_time / 60
      service_minutes: (epoch(teller_end_time) - epoch(teller_start_time)) / 60
      who: bank_code || ' ' || teller
  waits:
    type: group_by
    input: visits
    keys: [period, bank_code, job]
    aggregates:
      customers: count(*)
      waited: sum(waited)
      mean_wait_seconds: avg(generator_wait_time)
  waits_report:
    type: write
    input: waits
    path: out/waits.csv
  waiting_chart:
    type: chart
    input: visits
    kind: bar
    x: hour
    y: waited
    series: job
    title: "Waiting: customers who waited, by hour"
  mean_wait_chart:
    type: chart
    input: visits
    kind: line
    x: hour
    y: wait_minutes
    series: job
    aggregate: mean
    title: "Waiting: mean minutes, by hour"
  trend_chart:
    type: chart
    input: visits
    kind: line
    x: period
    y: wait_minutes
    series: bank_code
    aggregate: mean
    title: "Waiting: mean minutes, by branch"

  # Tellers
  served:
    type: drop_missing
    input: visits
    columns: [teller, service_minutes]
  tellers:
    type: group_by
    input: served
    keys: [period, bank_code, teller]
    aggregates:
      customers: count(*)
      general_jobs: count_if(job = 'N')
      other_jobs: count_if(job = 'F')
      mean_service_minutes: avg(service_minutes)
  tellers_report:
    type: write
    input: tellers
    path: out/tellers.csv
  jobs_chart:
    type: chart
    input: served
    kind: bar
    x: who
    series: job
    stacked: true
    title: "Tellers: customers served, by job"
  service_chart:
    type: chart
    input: served
    kind: bar
    x: who
    y: service_minutes
    aggregate: mean
    title: "Tellers: mean minutes of service"
  throughput_chart:
    type: chart
    input: served
    kind: heatmap
    x: period
    y: who
    title: "Tellers: customers served over time"
