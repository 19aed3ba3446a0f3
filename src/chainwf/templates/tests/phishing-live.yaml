version: 1
tests:
  lookups_and_requests_are_both_visits:
    given:
      queries:
        - {time: 2026-01-05 10:00:00, client: 10.0.0.1, query: bank.example}
      requests:
        - {time: 2026-01-05 10:00:01, client: 10.0.0.1, url: "https://bank.example/login"}
    expect:
      visits:
        - {host: bank.example, seen_in: dns}
        - {host: bank.example, seen_in: http}
