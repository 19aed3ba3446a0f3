version: 1
name: phishing-domains
description: Learn to tell phishing hosts from a DNS log and a list of labelled hosts.
params:
  # Has time, client, query, answers, ttl, rtt and length, as the formats zeek_dns and dns_pcap do.
  log:
    type: path
    default: data/synthetic-dns.jsonl
  format: jsonl
  # Has domain and label.
  labels:
    type: path
    default: data/synthetic-labels.csv
  positive: phishing
nodes:
  log:
    type: read
    path: $log
    format: $format
  labels:
    type: read
    path: $labels
  traffic:
    type: group_by
    input: log
    keys: [query]
    aggregates:
      queries: count(*)
      clients: count(DISTINCT client)
      packet_length: avg(length)
      response_time: avg(rtt)
      least_ttl: min(ttl)
      alias_chain: 'max(len(list_filter(answers, lambda a: ip_version(a) IS NULL)))'
      lifetime_hours: (epoch(max(time)) - epoch(min(time))) / 3600
  spread:
    type: sql
    query: |
      SELECT query, count(DISTINCT answer) AS addresses,
        count(DISTINCT regexp_replace(answer, '[.:][^.:]*$', '')) AS networks,
        count(DISTINCT CASE WHEN ttl <= 300 THEN answer END) AS fast_flux
      FROM (SELECT query, ttl, unnest(answers) AS answer FROM log)
      WHERE ip_version(answer) IS NOT NULL
      GROUP BY query
  names:
    type: domain_features
    input: labels
    column: domain
  hosts:
    type: sql
    query: |
      SELECT names.*, traffic.* EXCLUDE (query), spread.* EXCLUDE (query)
      FROM names
      LEFT JOIN traffic ON traffic.query = lower(domain)
      LEFT JOIN spread ON spread.query = lower(domain)
  halves:
    type: split
    input: hosts
    description: Hosts of one domain stay together, or the test would flatter the model.
    fraction: 0.7
    keys: [registered_domain]
  model:
    type: c45
    input: halves.train
    target: label
    positive: $positive
    min_rows: 5
    features: [name_length, subdomains, hyphens, digit_share, vowel_share, longest_consonants, entropy, bigram_score, surprise,
      queries, clients, packet_length, response_time, least_ttl, alias_chain, lifetime_hours,
      addresses, networks, fast_flux]
  name_model:
    type: boosted_trees
    input: halves.train
    description: For a host that has no history yet.
    target: label
    positive: $positive
    features: [name_length, subdomains, hyphens, digit_share, vowel_share, longest_consonants, entropy, bigram_score, surprise]
  saved:
    type: save_model
    model: model
    path: out/phishing-model.json
  saved_name_model:
    type: save_model
    model: name_model
    path: out/phishing-name-model.json
  scores:
    type: evaluate
    input: halves.test
    model: model
  name_scores:
    type: evaluate
    input: halves.test
    model: name_model
  quality:
    type: chart
    input: scores
    kind: number
    y: [precision, recall, auc]
    title: By name and traffic
  name_quality:
    type: chart
    input: name_scores
    kind: number
    y: [precision, recall, auc]
    title: By name alone
  confusion:
    type: chart
    input: scores.confusion
    kind: heatmap
    x: predicted
    y: actual
    value: rows
    title: Predictions on the test rows
  roc:
    type: chart
    input: scores.roc
    kind: line
    x: false_positive_rate
    y: true_positive_rate
    aggregate: max
    title: ROC curve
  decisions:
    type: chart
    input: model
    kind: tree
    title: What marks a phishing host
