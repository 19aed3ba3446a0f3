version: 1
tests:
  the_queue_has_those_who_wait_in_order:
    given:
      present:
        - {bank_code: A1, number: 2, job: N, drawn: 2026-01-05 09:05:00, wait_seconds: 60, state: waiting}
        - {bank_code: A1, number: 1, job: N, drawn: 2026-01-05 09:00:00, wait_seconds: 360, state: waiting}
        - {bank_code: A1, number: 3, job: F, drawn: 2026-01-05 09:01:00, wait_seconds: 10, state: being served}
    expect:
      queue:
        - {number: 1}
        - {number: 2}
