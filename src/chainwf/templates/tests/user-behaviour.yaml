version: 1
tests:
  habits_are_counted_for_each_phone:
    given:
      known:
        - {phone: "0701", time: 2026-01-05 06:00:00, bytes: 1000000}
        - {phone: "0701", time: 2026-01-06 12:00:00, bytes: 1000000}
    expect:
      habits:
        - {phone: "0701", requests: 2, active_days: 2, megabytes: 2, morning_share: 0.5}
