version: 1
tests:
  both_layers_count_in_one_hour:
    given:
      merged:
        - {time: 2026-01-05 10:20:00, outcome: served, hits: 40, bytes: 400, layer: batch}
        - {time: 2026-01-05 10:21:00, outcome: served, hits: 1, bytes: 7, layer: live}
    expect:
      traffic:
        - {hour: 2026-01-05 10:00:00, hits: 41, bytes: 407, live_hits: 1}
