version: 1
name: dns-analytics
description: Who uses the resolvers, for what, when and where.
params:
  # A folder for each resolver, in which a file's name has its day, as 2026-01-05.
  logs:
    sample: data/synthetic-dns
  format: bind
  # Where times are whole seconds, equal lines are mostly separate queries.
  drop_repeats:
    type: boolean
    expression: $format NOT IN ('dnsmasq', 'unbound')
  # Has address, subscriber, start and end.
  sessions:
    sample: data/synthetic-sessions.csv
  # Has subscriber and region.
  crm:
    sample: data/synthetic-crm.csv
  # Has domain and category.
  categories:
    sample: data/synthetic-categories.csv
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
run:
  incremental: true
dashboard:
  filters: [server, region]
nodes:
  lines:
    type: read
    path: $files
    format: $format
    file_column: file
    on_bad_rows: reject
    if_missing: warn
    description: To see the unreadable lines, show lines.rejects.
  distinct_lines:
    type: sql
    query: |
      SELECT time, client, query, qtype, split_part(file, '/', -2) AS server, count(*) AS copies
      FROM lines
      GROUP BY time, client, query, qtype, split_part(file, '/', -2)
  judged:
    type: case_when
    input: distinct_lines
    column: fault
    cases:
      - when: time IS NULL OR coalesce(client, '') = '' OR coalesce(query, '') = ''
        then: "'incomplete'"
      - when: qtype IN ('NB', 'NBSTAT') OR query IN ('.', '*') OR starts_with(query, '*')
        then: "'no domain'"
      - when: time::date <> $day
        then: "'another day'"
  complete:
    type: sql
    query: |
      SELECT time, client, query, qtype, server, if($drop_repeats, 1, copies) AS times
      FROM judged
      WHERE fault IS NULL

  sessions:
    type: read
    path: $sessions
    if_missing: warn
    types:
      address: text
      subscriber: text
      start: timestamptz
      end: timestamptz
  crm:
    type: read
    path: $crm
    if_missing: warn
    types:
      subscriber: text
      region: text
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
    if_missing: warn
    types:
      domain: text
      category: text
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
      SELECT
        query,
        coalesce(domain, registered_domain(query)) AS domain,
        coalesce(category, if(registered_domain(query) IS NULL, 'local', 'unlisted')) AS category
      FROM listed
  described:
    type: sql
    query: |
      SELECT time, server, subscriber, if(subscriber IS NULL, client, NULL) AS stranger, region, query, qtype,
        domain, category, times
      FROM attributed LEFT JOIN known_names USING (query)
  queries:
    type: sql
    query: |
      SELECT day, time, server, subscriber, region, query, qtype, domain, category
      FROM (SELECT time::date AS day, *, unnest(range(times)) AS copy FROM described)
  stored:
    type: write
    input: queries
    path: ${out}/queries
    partition_by: [day]
    mode: replace_partitions

  activity:
    type: sql
    description: Where no subscriber is known, each address counts as a user.
    query: |
      SELECT date_trunc('hour', time) AS hour, server, region, category, coalesce(subscriber, stranger) AS who,
        stranger IS NOT NULL AS is_unknown, times AS queries
      FROM described
  visits:
    type: sql
    description: A user has one region, so the regions' users can be added up. Those of servers or hours cannot.
    query: SELECT hour, server, region, count(DISTINCT who) AS users, sum(queries) AS queries FROM activity GROUP BY ALL
  traffic:
    type: sql
    query: |
      SELECT date_trunc('hour', time) AS hour, server, region, coalesce(domain, '(local names)') AS domain, category,
        sum(times) AS queries
      FROM described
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
    title: Unique users by hour and server
  by_category:
    type: sql
    query: SELECT hour, region, category, count(DISTINCT who) AS users FROM activity GROUP BY ALL
  categories_chart:
    type: chart
    input: by_category
    kind: line
    x: hour
    y: users
    series: category
    title: Unique users by hour and category
  places:
    type: sql
    query: SELECT hour, server, region, category, sum(queries) AS queries FROM traffic GROUP BY ALL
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
    slices: category
    value: queries
    title: Queries by region and category
  domains:
    type: sql
    query: SELECT server, region, domain, sum(queries) AS queries FROM traffic WHERE category <> 'local' GROUP BY ALL
  domains_chart:
    type: chart
    input: domains
    kind: bar
    x: domain
    y: queries
    title: Top domains

  by_domain:
    type: sql
    query: SELECT domain AS name, hour, sum(queries) AS queries FROM traffic WHERE category <> 'local' GROUP BY ALL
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

  left_out:
    type: tally
    after: [stored]
    counts:
      unreadable lines:
        of: judged
        rows: (SELECT count(*) FROM lines.rejects)
        out_of: coalesce(sum(copies), 0) + (SELECT count(*) FROM lines.rejects)
      lines that lack a time, a client or a name:
        of: judged
        rows: sum(copies) FILTER (fault = 'incomplete')
        out_of: sum(copies)
      lines that ask for no domain, as NetBIOS does:
        of: judged
        rows: sum(copies) FILTER (fault = 'no domain')
        out_of: sum(copies)
      lines of another day:
        of: judged
        rows: sum(copies) FILTER (fault = 'another day')
        out_of: sum(copies)
      repeated lines that were dropped:
        of: judged
        rows: sum(copies - 1) FILTER (fault IS NULL AND $drop_repeats)
        out_of: sum(copies)
      queries of no known subscriber:
        of: activity
        rows: sum(queries) FILTER (is_unknown)
        out_of: sum(queries)
      queries that are not on the map:
        of: located
        rows: sum(queries) FILTER (latitude IS NULL)
        out_of: sum(queries)
      queries of no listed category:
        of: located
        rows: sum(queries) FILTER (category = 'unlisted')
        out_of: sum(queries)
  left_out_chart:
    type: chart
    input: left_out
    kind: table
    title: Left out
