version: 1
tests:
  the_records_answer_where_they_can:
    given:
      customers:
        - {id: 1, service: basic}
        - {id: 2, service: null}
    expect:
      recorded:
        - {id: 1, answered_by: records}
