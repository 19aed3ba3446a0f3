version: 1
tests:
  empty_replies_are_left_out:
    given:
      requests:
        - {phone: "0701", bytes: 0}
        - {phone: "0702", bytes: 1}
    expect:
      useful:
        - {phone: "0702"}
