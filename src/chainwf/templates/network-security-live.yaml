version: 1
name: network-security-live
description: Alerts on web attacks, scans, floods and beacons as they happen, and a block list.
params:
  web:
    type: path
    default: data/synthetic-web.log
  # Zeek's conn.log: the one that grows, and an earlier one to learn from.
  flows:
    type: path
    default: data/synthetic-flows.jsonl
  past_flows:
    type: path
    default: data/synthetic-past-flows.jsonl
  scan_size: 50
  flood_size: 500
nodes:
  # The model: what an unusual minute of a host looks like.
  past_flows:
    type: read
    path: $past_flows
    format: zeek
    refresh: 1h
  past_minutes:
    type: window
    input: past_flows
    time: ts
    size: 1m
    keys: [id.orig_h]
    aggregates: &behaviour
      flows: count(*)
      targets: count(DISTINCT "id.resp_h" || ':' || "id.resp_p")
      unanswered: count_if(conn_state IN ('S0', 'REJ'))
  labelled:
    type: outliers
    input: past_minutes
    features: &features [flows, targets, unanswered]
    fraction: 0.001
  model:
    type: c45
    input: labelled
    target: is_outlier
    features: *features

  flows:
    type: read
    path: $flows
    format: zeek
    follow: true
  minutes:
    type: window
    input: flows
    time: ts
    size: 1m
    lateness: 1m
    idle: 2m
    keys: [id.orig_h]
    aggregates: *behaviour
  scored:
    type: predict
    input: minutes
    model: model
  targets:
    type: window
    input: flows
    time: ts
    size: 1m
    lateness: 1m
    idle: 2m
    keys: [id.resp_h]
    aggregates:
      flows: count(*)
      sources: count(DISTINCT "id.orig_h")
  hours:
    type: window
    input: flows
    time: ts
    size: 1h
    lateness: 1m
    keys: [id.orig_h, id.resp_h]
    aggregates:
      seconds: list_sort(list(epoch(ts)))
  rhythms:
    type: derive
    input: hours
    columns:
      gaps: list_transform(range(1, len(seconds)), n -> seconds[n + 1] - seconds[n])

  requests:
    type: read
    path: $web
    format: apache
    follow: true
  alarms:
    type: call
    input: requests
    workflow: parts/web-alarms.yaml

  alerts:
    type: sql
    description: Add a notify node after this one, with host as its key and a throttle.
    query: |
      SELECT time, host, family AS kind, signature AS detail, weight >= 5 AS blocks FROM alarms WHERE weight >= 3
      UNION ALL
      SELECT window_start, "id.orig_h", 'scan', targets || ' ports and hosts', true FROM minutes WHERE targets >= $scan_size
      UNION ALL
      SELECT window_start, "id.orig_h", 'flood', flows || ' flows', true FROM minutes WHERE flows >= $flood_size AND targets < $scan_size
      UNION ALL
      SELECT window_start, "id.resp_h", 'flooded', flows || ' flows from ' || sources, false FROM targets WHERE flows >= $flood_size
      UNION ALL
      SELECT window_start, "id.orig_h", 'beacon', 'to ' || "id.resp_h", false FROM rhythms
      WHERE len(gaps) >= 10 AND list_min(gaps) >= 5 AND list_max(gaps) < 1.25 * list_min(gaps)
      UNION ALL
      SELECT window_start, "id.orig_h", 'unusual', flows || ' flows', false FROM scored WHERE prediction
  alerts_log:
    type: write
    input: alerts
    path: out/alerts.jsonl
  to_block:
    type: where
    description: Your own networks are never blocked.
    input: alerts
    condition: blocks AND NOT ip_is_private(host)
  hosts:
    type: group_by
    input: to_block
    keys: [host]
  blocked:
    type: sort
    input: hosts
    by: [host]
  block_list:
    type: write
    input: blocked
    path: out/block-list.txt
    format: text
  kinds_chart:
    type: chart
    input: alerts
    kind: bar
    x: kind
    title: Alerts by kind
  blocked_chart:
    type: chart
    input: blocked
    kind: table
    title: Blocked hosts
