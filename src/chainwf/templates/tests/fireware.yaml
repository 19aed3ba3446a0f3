version: 1
tests:
  only_clients_above_the_limit_are_blocked:
    params:
      limit: 2
    given:
      requests:
        - {client: 192.0.2.1}
        - {client: 192.0.2.1}
        - {client: 192.0.2.1}
        - {client: 192.0.2.2}
        - {client: 192.0.2.2}
    expect:
      too_busy:
        - {client: 192.0.2.1, hits: 3}
