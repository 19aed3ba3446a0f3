version: 1
tests:
  valuable_customers_who_may_leave_are_at_risk:
    given:
      scored:
        - {id: 1, outcome: stayed, worth: high, probability: 0.5}
        - {id: 2, outcome: stayed, worth: high, probability: 0.49}
        - {id: 3, outcome: stayed, worth: low, probability: 0.9}
        - {id: 4, outcome: left, worth: high, probability: 0.9}
        - {id: 5, outcome: null, worth: high, probability: 0.9}
    expect:
      at_risk:
        - {id: 1}
        - {id: 5}
