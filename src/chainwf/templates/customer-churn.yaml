version: 1
name: customer-churn
description: Learn who leaves, and list the valuable customers who are likely to.
params:
  # A row for each customer. Every column but the outcome and ids is a feature.
  customers:
    sample: data/synthetic-subscribers.csv
  # The column that says who has left, as Yes or No, True or False, or 1 or 0. Anything else is unknown.
  churn: Churn
  # The column that says what a customer is worth.
  value: MonthlyCharges
  least_risk: 0.5
  # A lost customer costs as much as so many needless offers. The best threshold follows from it.
  offers_a_loss: 3
nodes:
  customers:
    type: read
    path: $customers
    if_missing: warn
    types:
      ${churn}: text
      ${value}: double
  any:
    type: switch
    input: customers
    cases:
      - port: customers
        when: count(*) > 0
  valued:
    type: bin
    input: any.customers
    column: $value
    into: worth
    quantiles: 3
    labels: [low, middle, high]
  named:
    type: rename
    input: valued
    columns:
      ${churn}: outcome
  examples:
    type: derive
    input: named
    columns:
      outcome: >-
        CASE WHEN lower(rtrim(outcome, '.')) IN ('yes', 'y', 'true', '1') THEN 'left'
        WHEN lower(rtrim(outcome, '.')) IN ('no', 'n', 'false', '0') THEN 'stayed' END
  known:
    type: drop_missing
    input: examples
    columns: [outcome]
  halves:
    type: split
    input: known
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
    costs:
      false_positive: 1
      false_negative: $offers_a_loss
  scored:
    type: predict
    input: examples
    model: tree
    reasons: 3
  at_risk:
    type: where
    description: Those whose outcome is unknown may still be customers.
    input: scored
    condition: outcome IS DISTINCT FROM 'left' AND worth = 'high' AND probability >= $least_risk
  explained:
    type: sql
    query: |
      SELECT
        * EXCLUDE (reasons, base),
        array_to_string(list_transform(list_filter(reasons, lambda r: r.effect > 0.01), lambda r: r.feature), ', ') AS why
      FROM at_risk
  ranked:
    type: sort
    input: explained
    by: [probability desc, "${value} desc"]
  report:
    type: write
    input: ranked
    path: out/at-risk.csv
  quality:
    type: chart
    input: scores
    kind: number
    y: [accuracy, precision, recall, auc, best_threshold]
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
  gains:
    type: chart
    input: scores.lift
    kind: line
    x: share
    y: gain
    title: Leavers found, by the share of customers called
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
  left_out:
    type: tally
    counts:
      customers of unknown outcome, who are scored but not learnt from: {of: examples, kept: known}
      customers of unknown worth, who are never listed: {of: examples, when: worth IS NULL}
  left_out_chart:
    type: chart
    input: left_out
    kind: table
    title: Left out
