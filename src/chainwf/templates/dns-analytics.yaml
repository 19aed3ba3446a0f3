version: 1
name: dns-analytics
description: Who uses the resolvers, for what, when and where.
params:
  # A folder for each resolver, in which a file's name has its day, as 2026-01-05.
  logs:
    type: path
    default: data/synthetic-dns
  format: bind
  # Has address, subscriber, start and end.
  sessions:
    type: path
    default: data/synthetic-sessions.csv
  # Has subscriber and region.
  crm:
    type: path
    default: data/synthetic-crm.csv
  # Has domain and category.
  categories:
    type: path
    default: data/synthetic-categories.csv
  # A folder, or a URL such as s3://bucket/dns.
  out:
    type: path
    default: out
  # none or opensearch
  index: none
  # Without a day, it reads all days.
  daily: false
  day:
    type: date
    expression: if($daily, $scheduled_time::date - 1, NULL)
  files:
    type: path
    expression: $logs || coalesce('/**/*' || $day || '*', '')
triggers:
  - cron: "30 2 * * *"
    params:
      daily: true
dashboard:
  filters: [server, region]
nodes:
  lines:
    type: read
    path: $files
    format: $format
    file_column: file
    on_bad_rows: reject
    description: Unreadable lines are counted. To see them, show lines.rejects.
  complete:
    type: sql
    description: Drops records that lack a part, repeats, and those of another day.
    query: |
      SELECT DISTINCT time, client, query, qtype, regexp_extract(file, '([^/]*)/[^/]*$', 1) AS server
      FROM lines
      WHERE time IS NOT NULL AND client <> '' AND query NOT IN ('', '.') AND ($day IS NULL OR time::date = $day)

  sessions:
    type: read
    path: $sessions
    types:
      subscriber: text
      start: timestamptz
      end: timestamptz
  crm:
    type: read
    path: $crm
    types:
      subscriber: text
  customers:
    type: lookup
    input: sessions
    table: crm
    keys: [subscriber]
  holders:
    type: select
    input: customers
    columns: [address, start, end, subscriber, region]
  pseudonyms:
    type: mask
    input: holders
    columns: [subscriber]
    key_file: data/pseudonyms.key
  attributed:
    type: lookup
    input: complete
    table: pseudonyms
    keys:
      client: address
    match: as_of
    time: time
    start: start
    end: end

  categories:
    type: read
    path: $categories
  names:
    type: group_by
    input: complete
    keys: [query]
  listed:
    type: lookup
    input: names
    table: categories
    keys:
      query: domain
    match: longest_suffix
  known_names:
    type: sql
    query: |
      SELECT query, coalesce(domain, registered_domain(query), query) AS domain, coalesce(category, 'unlisted') AS category
      FROM listed
  queries:
    type: sql
    query: |
      SELECT time::date AS day, time, server, subscriber, region, query, qtype, domain, category
      FROM attributed LEFT JOIN known_names USING (query)
  stored:
    type: write
    input: queries
    path: ${out}/queries
    partition_by: [day]
    mode: replace_partitions

  visits:
    type: sql
    description: A subscriber has one region, so the regions' users can be added up.
    query: |
      SELECT date_trunc('hour', time) AS hour, server, region, count(DISTINCT subscriber) AS users, count(*) AS queries
      FROM queries
      GROUP BY ALL
  traffic:
    type: sql
    query: |
      SELECT date_trunc('hour', time) AS hour, server, region, domain, category, count(*) AS queries
      FROM queries
      GROUP BY ALL
  indexed:
    type: call
    input: traffic
    workflow: parts/index-${index}.yaml
  active_users:
    type: group_by
    input: visits
    keys: [hour, server]
    aggregates:
      users: sum(users)
      queries: sum(queries)
  users_chart:
    type: chart
    input: visits
    kind: line
    x: hour
    y: users
    series: server
    title: Active users by hour and server
  by_category:
    type: sql
    query: SELECT hour, server, region, category, sum(queries) AS queries FROM traffic GROUP BY ALL
  categories_chart:
    type: chart
    input: by_category
    kind: line
    x: hour
    y: queries
    series: category
    title: Categories over time
  places:
    type: select
    input: visits
    columns: [hour, server, region, queries]
  regions:
    type: read
    path: parts/regions.csv
  located:
    type: lookup
    input: places
    table: regions
    keys: [region]
  density_chart:
    type: chart
    input: located
    kind: map
    x: longitude
    y: latitude
    series: region
    value: queries
    title: Queries by region
  domains:
    type: sql
    query: SELECT server, region, domain, sum(queries) AS queries FROM traffic GROUP BY ALL
  domains_chart:
    type: chart
    input: domains
    kind: bar
    x: domain
    y: queries
    title: Top domains

  by_domain:
    type: sql
    query: SELECT domain AS name, hour, sum(queries) AS queries FROM traffic GROUP BY ALL
  domain_clusters:
    type: call
    input: by_domain
    workflow: parts/daily-curves.yaml
    params:
      groups: 4
  domain_curves_chart:
    type: chart
    input: domain_clusters
    kind: line
    x: hour
    y: percent
    aggregate: mean
    series: cluster
    title: Domains, clustered by daily curve
  by_region:
    type: rename
    input: places
    columns:
      region: name
  region_clusters:
    type: call
    input: by_region
    workflow: parts/daily-curves.yaml
    params:
      groups: 2
  region_curves_chart:
    type: chart
    input: region_clusters
    kind: line
    x: hour
    y: percent
    aggregate: mean
    series: cluster
    title: Regions, clustered by daily curve
  domain_members:
    type: sql
    query: SELECT 'domain' AS kind, cluster, name FROM domain_clusters GROUP BY ALL
  region_members:
    type: sql
    query: SELECT 'region' AS kind, cluster, name FROM region_clusters GROUP BY ALL
  members:
    type: or
    inputs: [domain_members, region_members]
  clusters:
    type: sort
    input: members
    by: [kind desc, cluster, name]
  clusters_chart:
    type: chart
    input: clusters
    kind: table
    title: The clusters' members
