version: 1
name: phishing-live
description: Score each DNS query and web request with the saved model, and raise alerts.
params:
  # Has time, client and query, as every DNS format does.
  queries:
    type: path
    default: data/synthetic-dns.jsonl
  format: jsonl
  # Has time, client and url.
  requests:
    type: path
    default: data/synthetic-proxy.jsonl
  # Has domain and label. When it changes, the model is trained again.
  labels:
    type: path
    default: data/synthetic-labels.csv
  least_risk: 0.8
nodes:
  labels:
    type: read
    path: $labels
    refresh: 1m
  examples:
    type: domain_features
    input: labels
    column: domain
  trained:
    type: boosted_trees
    input: examples
    target: label
    positive: phishing
    features: [name_length, subdomains, hyphens, digit_share, vowel_share, longest_consonants, entropy, bigram_score, surprise]
  saved:
    type: save_model
    model: trained
    path: out/phishing-live-model.json
  model:
    type: load_model
    path: out/phishing-live-model.json
    refresh: 10s
    after: [saved]
  queries:
    type: read
    path: $queries
    format: $format
    follow: true
  requests:
    type: read
    path: $requests
    follow: true
  visits:
    type: sql
    query: |
      SELECT time, client, query AS host, 'dns' AS seen_in FROM queries
      UNION ALL
      SELECT time, client, url_host(url), 'http' FROM requests
  names:
    type: domain_features
    input: visits
    column: host
  scored:
    type: predict
    input: names
    model: model
  alerts:
    type: sql
    description: Add a notify node after this one, with host as its key and a throttle.
    query: SELECT time, client, host, seen_in, round(probability, 3) AS risk FROM scored WHERE probability >= $least_risk
  log:
    type: write
    input: alerts
    path: out/alerts.jsonl
  hosts:
    type: group_by
    input: alerts
    keys: [host]
    aggregates:
      alerts: count(*)
      clients: count(DISTINCT client)
  worst:
    type: sql
    query: SELECT * FROM hosts ORDER BY clients DESC, alerts DESC, host LIMIT 12
  reach:
    type: chart
    input: worst
    kind: bar
    x: host
    y: clients
    title: Suspect hosts, by the clients that they reached
  hourly:
    type: sql
    query: SELECT date_trunc('hour', time) AS hour, seen_in, count(*) AS alerts FROM alerts GROUP BY ALL
  trend:
    type: chart
    input: hourly
    kind: line
    x: hour
    y: alerts
    series: seen_in
    title: Alerts by hour
