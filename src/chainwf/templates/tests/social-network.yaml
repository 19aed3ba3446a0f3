version: 1
tests:
  a_ring_of_three_has_half_of_the_possible_calls:
    given:
      numbered:
        - {source: 0, target: 1}
        - {source: 1, target: 2}
        - {source: 2, target: 0}
    expect:
      clustering:
        - {vertex: 0, coefficient: 0.5}
        - {vertex: 1, coefficient: 0.5}
        - {vertex: 2, coefficient: 0.5}
