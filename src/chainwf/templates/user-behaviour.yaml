version: 1
name: user-behaviour
description: Cluster users by when and how much they browse.
params:
  # Has phone, time, url and bytes.
  requests:
    type: path
    default: data/synthetic-browsing.csv
  groups: 4
nodes:
  requests:
    type: read
    path: $requests
  habits:
    type: group_by
    input: requests
    keys: [phone]
    aggregates:
      requests: count(*)
      active_days: count(DISTINCT time::date)
      megabytes: sum(bytes) / 1e6
      morning_share: avg(if(hour(time) BETWEEN 5 AND 10, 1, 0))
      daytime_share: avg(if(hour(time) BETWEEN 11 AND 16, 1, 0))
      evening_share: avg(if(hour(time) BETWEEN 17 AND 21, 1, 0))
  groups:
    type: kmeans
    input: habits
    k: $groups
    features: &habits [requests, active_days, megabytes, morning_share, daytime_share, evening_share]
  unusual:
    type: outliers
    input: habits
    features: *habits
  users:
    type: predict
    input: unusual
    model: groups
    into: cluster
  report:
    type: write
    input: users
    path: out/users.csv
  by_hour:
    type: sql
    query: |
      SELECT cluster, hour(time) AS hour, count(*) AS requests
      FROM requests JOIN users USING (phone)
      GROUP BY ALL
  sizes:
    type: chart
    input: users
    kind: pie
    x: cluster
    title: Users in each cluster
  profiles:
    type: chart
    input: groups.profile
    kind: heatmap
    x: cluster
    y: feature
    value: deviation
    title: Clusters against the average user
  rhythm:
    type: chart
    input: by_hour
    kind: line
    x: hour
    y: requests
    series: cluster
    title: Requests by hour of the day
  volume:
    type: chart
    input: users
    kind: scatter
    x: requests
    y: megabytes
    series: is_outlier
    title: Unusual users
