version: 1
name: wap-traffic
description: Sums the traffic of mobile phones by the site that they visited.
nodes:
  requests:
    type: read
    path: data/*.csv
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
