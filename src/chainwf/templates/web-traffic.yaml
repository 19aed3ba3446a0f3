version: 1
name: web-traffic
description: A dashboard of a web server's access log.
params:
  log:
    sample: data/synthetic-access.log
run:
  incremental: true
dashboard:
  filters: [method, outcome, path]
  refresh: 1m
nodes:
  requests:
    type: read
    path: $log
    if_missing: warn
    format: apache
  labelled:
    type: derive
    input: requests
    columns:
      hour: date_trunc('hour', time)
      outcome: if(status < 400, 'served', 'refused')
  hourly:
    type: group_by
    input: labelled
    keys: [hour, method, path, outcome]
    aggregates:
      hits: count(*)
      megabytes: sum(bytes) / 1e6
  totals:
    type: chart
    input: hourly
    kind: number
    y: [hits, megabytes]
    title: In all
  over_time:
    type: chart
    input: hourly
    kind: line
    x: hour
    y: hits
    series: outcome
    title: Requests by hour
  pages:
    type: chart
    input: hourly
    kind: bar
    x: path
    y: hits
    series: outcome
    stacked: true
    title: Busiest pages
  methods:
    type: chart
    input: hourly
    kind: pie
    x: method
    y: hits
    title: Methods
  rhythm:
    type: chart
    input: hourly
    kind: heatmap
    x: hour
    y: path
    value: megabytes
    title: Traffic by page and hour
  totals_by_hour:
    type: group_by
    input: hourly
    keys: [hour]
    aggregates:
      hits: sum(hits)
  judged:
    type: anomalies
    input: totals_by_hour
    time: hour
    value: hits
    every: 1h
  unusual:
    type: chart
    input: judged
    kind: line
    x: hour
    y: hits
    low: low
    high: high
    marks: is_anomaly
    title: Unusual hours

  # Visitors
  clicks:
    type: select
    input: requests
    columns: [client, time, method]
  visits:
    type: sessions
    input: clicks
    keys: [client]
    time: time
    gap: 30m
  depth:
    type: funnel
    description: Put your own steps here, such as  path = '/cart'.
    input: visits
    keys: [client, session]
    time: time
    steps:
      - {name: Visits, when: step = 1}
      - {name: Went on, when: step > 1}
      - {name: Sent a form, when: method = 'POST'}
  depth_chart:
    type: chart
    input: depth
    kind: funnel
    title: How far visits go
  returns:
    type: retention
    input: clicks
    keys: [client]
    time: time
    period: day
  returns_chart:
    type: chart
    input: returns
    kind: cohort
    title: Who comes back, by the day of the first visit
