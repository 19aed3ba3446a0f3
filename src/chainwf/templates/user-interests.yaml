version: 1
name: user-interests
description: Find the sites that each user favours, and the interests that go together.
params:
  # Has phone, time, url and bytes.
  requests:
    type: path
    default: data/synthetic-browsing.csv
  least_share: 0.15
nodes:
  requests:
    type: read
    path: $requests
  with_site:
    type: derive
    input: requests
    columns:
      site: registered_domain(url_host(url))
  visits:
    type: group_by
    input: with_site
    keys: [phone, site]
    aggregates:
      visits: count(*)
  shares:
    type: derive
    input: visits
    columns:
      share: visits / sum(visits) OVER (PARTITION BY phone)
  interests:
    type: where
    input: shares
    condition: share >= $least_share
  report:
    type: write
    input: interests
    path: out/interests.csv
  found:
    type: association_rules
    input: interests
    basket: phone
    item: site
    min_support: 0.05
    min_confidence: 0.4
  rules:
    type: sql
    query: |
      SELECT array_to_string(antecedent, ' and ') AS likes, consequent AS also_likes,
        round(confidence, 2) AS confidence, round(lift, 2) AS lift, baskets AS users
      FROM found
      ORDER BY lift DESC, users DESC, likes, also_likes
  popular:
    type: chart
    input: interests
    kind: bar
    x: site
    title: Users who favour each site
  together:
    type: chart
    input: rules
    kind: table
    title: Interests that go together
