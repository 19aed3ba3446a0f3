version: 1
name: bank-queue
description: The queues of a bank's branches, as they are now, as they were, and teller by teller.
params:
  tickets:
    sample: data/synthetic-tickets.jsonl
  # tickets, calls or collected: a file under parts/ that gives the nine fields.
  layout: tickets
  # hour, day, month or year
  unit: day
  at:
    type: timestamp
    description: The moment to show. By default, that of the latest event.
    expression: "NULL"
  # A ticket that nothing has closed after this long leaves the board.
  patience_minutes: 180
dashboard:
  filters: [bank_code, job, day]
  refresh: 1s
nodes:
  # The board. In a stream, it follows each event.
  events:
    type: call
    workflow: parts/bank-${layout}.yaml
    params:
      source: $tickets
      live: true
  present:
    type: call
    input: events
    workflow: parts/bank-visits.yaml
    params: &moment
      at: $at
      patience_minutes: $patience_minutes
  branches:
    type: sql
    description: A newcomer is expected to wait until the queue has moved on, at its pace of the last 15 minutes.
    query: |
      SELECT
        bank_code,
        arg_max(number, epoch(called) + number / 1e9) FILTER (called <= now) AS now_serving,
        count(*) FILTER (state = 'being served') AS being_served,
        count(*) FILTER (state = 'waiting') AS waiting,
        coalesce(max(wait_seconds) FILTER (state = 'waiting'), 0) AS longest_wait_seconds,
        coalesce(
          round(waiting * 900 / nullif(count(*) FILTER (left_queue <= now AND left_queue > now - INTERVAL 15 MINUTE), 0)),
          longest_wait_seconds) AS expected_wait_seconds,
        count(*) FILTER (state = 'gave up' AND left_queue::date = now::date) AS gave_up_today,
        max(now) AS as_of
      FROM present
      WHERE drawn IS NOT NULL
      GROUP BY bank_code
      ORDER BY bank_code
  queue:
    type: sql
    query: |
      SELECT bank_code, number, job, drawn, wait_seconds
      FROM present
      WHERE state = 'waiting'
      ORDER BY bank_code, drawn, number
  board_chart:
    type: chart
    input: branches
    kind: table
    title: "Now: the branches"
  queue_chart:
    type: chart
    input: queue
    kind: table
    title: "Now: who is waiting"
  queues_chart:
    type: chart
    input: branches
    kind: bar
    x: bank_code
    y: [being_served, waiting]
    title: "Now: customers in each branch"

  # The history. In a stream, it is read again every minute.
  archive:
    type: call
    workflow: parts/bank-${layout}.yaml
    params:
      source: $tickets
  tickets:
    type: call
    input: archive
    workflow: parts/bank-visits.yaml
    params: *moment
  visits:
    type: sql
    query: |
      SELECT
        bank_code, job, teller, state,
        CAST(drawn AS DATE) AS day,
        hour(drawn) AS hour,
        date_trunc($unit, drawn) AS period,
        if(wait_seconds > 0, 1, 0) AS waited,
        if(state = 'gave up', 1, 0) AS gave_up,
        wait_seconds,
        wait_seconds / 60 AS wait_minutes,
        if(done <= now, epoch(done) - epoch(called), NULL) / 60 AS service_minutes,
        bank_code || ' ' || teller AS who
      FROM tickets
      WHERE state IN ('being served', 'served', 'gave up')
  waits:
    type: group_by
    input: visits
    keys: [period, bank_code, job]
    aggregates:
      customers: count(*)
      waited: sum(waited)
      gave_up: sum(gave_up)
      mean_wait_seconds: avg(wait_seconds)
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
  gave_up_chart:
    type: chart
    input: visits
    kind: bar
    x: hour
    y: gave_up
    series: job
    title: "Waiting: customers who gave up, by hour"
  trend_chart:
    type: chart
    input: visits
    kind: line
    x: period
    y: wait_minutes
    series: bank_code
    aggregate: mean
    title: "Waiting: mean minutes, by branch"

  # The days to come
  arrivals:
    type: sql
    query: SELECT date_trunc('hour', drawn) AS hour, count(*) AS customers FROM tickets WHERE drawn IS NOT NULL GROUP BY 1
  history:
    type: switch
    input: arrivals
    cases:
      - port: enough
        when: date_diff('hour', min(hour), max(hour)) >= 72
  coming:
    type: forecast
    input: history.enough
    time: hour
    value: customers
    every: 1h
    horizon: 48
    gaps: zero
  coming_chart:
    type: chart
    input: coming
    kind: line
    x: hour
    y: forecast
    low: low
    high: high
    title: "Forecast: customers in the next two days, by hour"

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

  left_out:
    type: tally
    counts:
      tickets with no time of drawing: {of: tickets, when: state = 'never drawn'}
      tickets that were never closed: {of: tickets, when: state = 'never closed'}
      tickets served by no named teller: {of: visits, when: state = 'served' AND teller IS NULL}
  left_out_chart:
    type: chart
    input: left_out
    kind: table
    title: Left out
