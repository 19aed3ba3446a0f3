version: 1
name: customer-churn
description: Learn who leaves, and list the valuable customers who are likely to.
params:
  # Needs the columns tenure, MonthlyCharges and Churn (Yes or No). The others are features too.
  customers:
    type: path
    default: data/synthetic-subscribers.csv
  least_risk: 0.5
nodes:
  customers:
    type: read
    path: $customers
  billed:
    type: where
    input: customers
    condition: tenure > 0
  valued:
    type: bin
    input: billed
    column: MonthlyCharges
    into: worth
    quantiles: 3
    labels: [low, middle, high]
  labelled:
    type: derive
    input: valued
    columns:
      outcome: if(Churn = 'Yes', 'left', 'stayed')
  examples:
    type: drop
    input: labelled
    columns: [Churn]
  halves:
    type: split
    input: examples
    fraction: 0.7
  tree:
    type: c45
    input: halves.train
    target: outcome
    positive: left
    min_rows: 20
  scores:
    type: evaluate
    input: halves.test
    model: tree
  scored:
    type: predict
    input: examples
    model: tree
  at_risk:
    type: where
    input: scored
    condition: outcome = 'stayed' AND worth = 'high' AND probability >= $least_risk
  ranked:
    type: sort
    input: at_risk
    by: [probability desc, MonthlyCharges desc]
  report:
    type: write
    input: ranked
    path: out/at-risk.csv
  quality:
    type: chart
    input: scores
    kind: number
    y: [accuracy, precision, recall, auc]
    title: On the test rows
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
  reasons:
    type: chart
    input: tree.importance
    kind: bar
    x: feature
    y: importance
    title: What the tree rests on
  decisions:
    type: chart
    input: tree
    kind: tree
    title: Who leaves
