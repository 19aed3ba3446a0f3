version: 1
description: Cluster the 1,000 busiest names by their daily traffic curve. Its input has name, hour and queries.
params:
  groups: 3
nodes:
  input:
    type: placeholder
  curves:
    type: sql
    query: |
      SELECT
        name,
        sum(queries) AS total,
        sum(if(hour(hour) // 3 = 0, queries, 0)) / sum(queries) AS from_00,
        sum(if(hour(hour) // 3 = 1, queries, 0)) / sum(queries) AS from_03,
        sum(if(hour(hour) // 3 = 2, queries, 0)) / sum(queries) AS from_06,
        sum(if(hour(hour) // 3 = 3, queries, 0)) / sum(queries) AS from_09,
        sum(if(hour(hour) // 3 = 4, queries, 0)) / sum(queries) AS from_12,
        sum(if(hour(hour) // 3 = 5, queries, 0)) / sum(queries) AS from_15,
        sum(if(hour(hour) // 3 = 6, queries, 0)) / sum(queries) AS from_18,
        sum(if(hour(hour) // 3 = 7, queries, 0)) / sum(queries) AS from_21
      FROM input
      GROUP BY name
      HAVING name IS NOT NULL
      ORDER BY total DESC, name
      LIMIT 1000
  enough:
    type: switch
    input: curves
    cases:
      - port: names
        when: count(DISTINCT concat_ws(' ', from_00, from_03, from_06, from_09, from_12, from_15, from_18)) >= $groups
  groups:
    type: kmeans
    input: enough.names
    k: $groups
    scale: false
    features: [from_00, from_03, from_06, from_09, from_12, from_15, from_18, from_21]
  placed:
    type: predict
    input: enough.names
    model: groups
    into: cluster
  output:
    type: sql
    accept: [completeness]
    query: |
      SELECT name, cluster, hour(hour) AS hour, 100 * sum(queries) / min(total) AS percent
      FROM input JOIN placed USING (name)
      GROUP BY name, cluster, hour(hour)
