version: 1
name: wap-traffic
description: Sums the traffic of mobile phones by the site that they visited.
params:
  requests:
    type: path
    default: data/synthetic-requests.csv
nodes:
  requests:
    type: read
    path: $requests
  with_site:
    type: derive
    input: requests
    columns:
      site: split_part(url, '/', 3)
  per_site:
    type: group_by
    input: with_site
    keys: [site]
    aggregates:
      requests: count(*)
      phones: count(DISTINCT phone)
      bytes: sum(bytes)
  ranked:
    type: sort
    input: per_site
    by: [bytes desc]
  report:
    type: write
    input: ranked
    path: out/sites.csv
  shares:
    type: chart
    input: ranked
    kind: pie
    x: site
    y: bytes
    title: Traffic by site
