version: 1
tests:
  clusters_get_names:
    given:
      clustered:
        - {cluster: 2}
    expect:
      named:
        - {cluster: cluster 2}
