version: 1
tests:
  past_flows_are_counted_by_minute:
    given:
      past_flows:
        - {time: 2026-01-05 10:00:01, source: 10.0.0.1, target: 10.0.0.2, port: 22, is_reply: false, unanswered: true, bytes: 5}
        - {time: 2026-01-05 10:00:59, source: 10.0.0.1, target: 10.0.0.2, port: 23, is_reply: false, unanswered: false, bytes: 6}
    expect:
      past_minutes:
        - {source: 10.0.0.1, flows: 2, targets: 2, unanswered: 1, bytes: 11}
