version: 1
tests:
  requests_are_summed_by_hour_and_outcome:
    given:
      requests:
        - {time: 2026-01-05 10:05:00, method: GET, path: /, status: 200, bytes: 1000000}
        - {time: 2026-01-05 10:59:59, method: GET, path: /, status: 399, bytes: 500000}
        - {time: 2026-01-05 10:30:00, method: GET, path: /, status: 400, bytes: 0}
    expect:
      hourly:
        - {hour: 2026-01-05 10:00:00, outcome: served, hits: 2, megabytes: 1.5}
        - {hour: 2026-01-05 10:00:00, outcome: refused, hits: 1, megabytes: 0}
