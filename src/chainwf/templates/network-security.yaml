version: 1
name: network-security
description: Attacks in a day's logs and flows, and the hosts behind them.
params:
  web:
    type: path
    default: data/synthetic-web.log
  # sshd's lines, in syslog.
  auth:
    type: path
    default: data/synthetic-auth.log
  # Dropped packets in syslog, with SRC= and DPT=, as iptables writes them.
  firewall:
    type: path
    default: data/synthetic-firewall.log
  # Suricata's EVE log.
  ids:
    type: path
    default: data/synthetic-ids.jsonl
  # Has time, client, query and rcode.
  dns:
    type: path
    default: data/synthetic-lookups.jsonl
  dns_format: jsonl
  # Zeek's conn.log.
  flows:
    type: path
    default: data/synthetic-flows.jsonl
  # Whose history to list.
  host: 203.0.113.66
  least_score: 3
dashboard:
  filters: [host]
nodes:
  requests:
    type: read
    path: $web
    format: apache
  alarms:
    type: call
    input: requests
    workflow: parts/web-alarms.yaml
  alarms_report:
    type: write
    input: alarms
    path: out/web-alarms.csv

  auth:
    type: read
    path: $auth
    format: syslog
  logins:
    type: sql
    query: |
      SELECT
        time,
        regexp_extract(message, '.* from (\S+) port', 1) AS host,
        contains(message, 'Accepted ') AND NOT contains(message, 'Failed ') AS accepted,
        coalesce(TRY_CAST(regexp_extract(message, '^message repeated (\d+)', 1) AS INTEGER), 1) AS times
      FROM auth
      WHERE regexp_matches(message, '(Failed password|^Accepted \S+) for ')
  bursts:
    type: window
    input: logins
    time: time
    gap: 5m
    keys: [host]
    aggregates:
      failures: sum(if(accepted, 0, times))
      got_in: max(time) FILTER (accepted)
  guessing:
    type: where
    input: bursts
    condition: failures >= 5

  firewall:
    type: read
    path: $firewall
    format: syslog
  port_scans:
    type: sql
    query: |
      SELECT regexp_extract(message, 'SRC=(\S+)', 1) AS host, min(time) AS time, count(DISTINCT regexp_extract(message, 'DPT=(\d+)', 1)) AS ports
      FROM firewall
      WHERE contains(message, 'SRC=')
      GROUP BY regexp_extract(message, 'SRC=(\S+)', 1)
      HAVING ports >= 20
  ids:
    type: read
    path: $ids
    format: jsonl
  dns:
    type: read
    path: $dns
    format: $dns_format
  failed_lookups:
    type: sql
    query: |
      SELECT client AS host, min(time) AS time, count(DISTINCT query) AS names
      FROM dns
      WHERE rcode = 'NXDOMAIN'
      GROUP BY client, date_trunc('hour', time)
      HAVING names >= 50

  # What all the logs say, and what goes together in it.
  events:
    type: sql
    query: |
      SELECT time, host, 'web' AS log, family AS step, signature AS detail, weight FROM alarms
      UNION ALL SELECT window_start, host, 'sshd', 'password guessing', failures || ' failures', 4 FROM guessing
      UNION ALL SELECT got_in, host, 'sshd', 'login after guessing', '', 5 FROM guessing WHERE got_in IS NOT NULL
      UNION ALL SELECT time, host, 'firewall', 'port scan', ports || ' ports', 3 FROM port_scans
      UNION ALL SELECT "timestamp", src_ip, 'ids', 'IDS alert', alert.signature, 4 - alert.severity FROM ids WHERE alert.severity < 4
      UNION ALL SELECT time, host, 'dns', 'failed lookups', names || ' names', 3 FROM failed_lookups
  steps:
    type: group_by
    input: events
    keys: [host, step]
    aggregates:
      began: min(time)
      ended: max(time)
      weight: max(weight)
  serious:
    type: where
    input: steps
    condition: weight >= 3
  together:
    type: association_rules
    input: serious
    basket: host
    item: step
    min_support: 0.02
    max_items: 3
  patterns:
    type: values
    rows:
      - {scenario: break-in, one: port scan, two: password guessing, three: login after guessing}
      - {scenario: data theft, one: port scan, two: SQL injection, three: bulk download}
      - {scenario: infection, one: IDS alert, two: failed lookups, three: failed lookups}
  scenarios:
    type: sql
    description: A host that takes a pattern's three steps in their order.
    accept: [completeness, non_conflict]
    query: |
      SELECT DISTINCT e.host, p.scenario, a.began, c.ended
      FROM events AS e
      JOIN patterns AS p ON e.step = p.two
      JOIN steps AS a ON a.host = e.host AND a.step = p.one AND a.began <= e.time
      JOIN steps AS c ON c.host = e.host AND c.step = p.three AND c.ended >= e.time
  scenarios_report:
    type: write
    input: scenarios
    path: out/scenarios.csv

  # Web clients that are unlike the others.
  clients:
    type: sql
    query: |
      SELECT
        client AS host,
        left(md5(min(concat_ws(' ', agent, protocol))), 8) AS fingerprint,
        count(*) AS requests,
        count(DISTINCT path) AS paths,
        avg(if(status >= 400, 1, 0)) AS refused_share,
        ln(1 + coalesce(sum(bytes), 0)) AS log_bytes
      FROM requests
      GROUP BY client
  outlying:
    type: outliers
    input: clients
    features: [requests, paths, refused_share, log_bytes]
  fingerprints:
    type: group_by
    input: outlying
    keys: [fingerprint]
    aggregates:
      hosts: count(*)
      outliers: count_if(is_outlier)
      example: min(host)
  clients_report:
    type: write
    input: outlying
    path: out/web-clients.csv

  # Flows as a graph. A host's two ranks say how much it is depended on, and how much it depends on others.
  flows:
    type: read
    path: $flows
    format: zeek
  dependencies:
    type: sql
    query: SELECT "id.orig_h" AS source, "id.resp_h" AS target, count(*) AS flows FROM flows GROUP BY ALL
  authorities:
    type: pagerank
    input: dependencies
  hubs:
    type: pagerank
    input: dependencies
    source: target
    target: source
  ranks:
    type: sql
    accept: [completeness, non_conflict]
    query: |
      SELECT vertex AS host, ln(a.rank) AS authority, ln(h.rank) AS hub, ln(1 + coalesce(sent.flows, 0)) AS activity
      FROM authorities AS a
      JOIN hubs AS h USING (vertex)
      LEFT JOIN (SELECT source, sum(flows) AS flows FROM dependencies GROUP BY source) AS sent ON sent.source = a.vertex
  roles:
    type: dbscan
    input: ranks
    features: [authority, hub, activity]
    eps: 0.7
    min_points: 4

  evidence:
    type: sql
    query: |
      SELECT host, step AS reason, weight FROM steps
      UNION ALL SELECT host, 'scenario: ' || scenario, 5 FROM scenarios
      UNION ALL SELECT host, 'unusual web client', 1 FROM outlying WHERE is_outlier
      UNION ALL SELECT host, 'unusual in the flow graph', if(activity > 0, 3, 1) FROM roles WHERE cluster = -1
  suspects:
    type: sql
    query: |
      SELECT host, sum(weight) AS score, array_to_string(list_sort(list(reason)), ', ') AS reasons
      FROM evidence
      GROUP BY host
      HAVING score >= $least_score
      ORDER BY score DESC, host
  suspects_report:
    type: write
    input: suspects
    path: out/suspects.csv
  history:
    type: sql
    query: |
      SELECT * FROM (
        SELECT time, host, log, step, detail FROM events
        UNION ALL SELECT time, client, 'web', 'request', request FROM requests
        UNION ALL SELECT time, host, 'sshd', if(accepted, 'login', 'failed login'), '' FROM logins
        UNION ALL SELECT time, client, 'dns', 'lookup', query FROM dns
        UNION ALL SELECT ts, "id.orig_h", 'flows', 'connection', "id.resp_h" || ':' || "id.resp_p" FROM flows)
      WHERE host = $host
      ORDER BY time, log, step
  history_report:
    type: write
    input: history
    path: out/history.csv

  suspects_chart:
    type: chart
    input: suspects
    kind: table
    title: Suspect hosts
  events_chart:
    type: chart
    input: events
    kind: bar
    x: step
    y: host
    aggregate: distinct
    title: Hosts, by what they did
  scenarios_chart:
    type: chart
    input: scenarios
    kind: table
    title: Scenarios
  together_chart:
    type: chart
    input: together
    kind: table
    title: Steps that go together
  roles_chart:
    type: chart
    input: roles
    kind: scatter
    x: hub
    y: authority
    series: cluster
    title: Hosts by their ranks in the flow graph; cluster -1 is unusual
  fingerprints_chart:
    type: chart
    input: fingerprints
    kind: table
    title: Web clients by fingerprint
