version: 1
tests:
  repeats_and_lines_for_no_domain_are_dropped:
    given:
      lines:
        - {time: 2026-01-05 10:00:00, client: 10.0.0.1, query: a.example, qtype: A, file: ns1/q.log}
        - {time: 2026-01-05 10:00:00, client: 10.0.0.1, query: a.example, qtype: A, file: ns1/q.log}
        - {time: 2026-01-05 10:00:01, client: 10.0.0.1, query: ., qtype: NS, file: ns1/q.log}
    expect:
      complete:
        - {query: a.example, server: ns1, times: 1}
