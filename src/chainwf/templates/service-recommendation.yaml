version: 1
name: service-recommendation
description: Cluster customers by their use, then learn which service customers like them hold.
params:
  # A row for each customer. Every column but the service and ids describes them.
  customers:
    type: path
    default: data/synthetic-customers.csv
  service: service
nodes:
  customers:
    type: read
    path: $customers
  usage:
    type: drop
    input: customers
    columns: [$service]
  clusters:
    type: kmeans
    input: usage
    k: 6
  clustered:
    type: predict
    input: customers
    model: clusters
    into: cluster
  named:
    type: derive
    input: clustered
    columns:
      cluster: concat('cluster ', cluster)
  halves:
    type: split
    input: named
    fraction: 0.7
  tree:
    type: c45
    input: halves.train
    target: $service
    min_rows: 15
  scores:
    type: evaluate
    input: halves.test
    model: tree
  recommended:
    type: predict
    input: named
    model: tree
    into: recommended
  report:
    type: write
    input: recommended
    path: out/recommendations.csv
  accuracy:
    type: chart
    input: scores
    kind: number
    y: [accuracy, f1]
    title: On the test rows
  profiles:
    type: chart
    input: clusters.profile
    kind: heatmap
    x: cluster
    y: feature
    value: deviation
    title: Clusters against the average customer
  confusion:
    type: chart
    input: scores.confusion
    kind: heatmap
    x: predicted
    y: actual
    value: rows
    title: Predictions on the test rows
  decisions:
    type: chart
    input: tree
    kind: tree
    title: Which service
