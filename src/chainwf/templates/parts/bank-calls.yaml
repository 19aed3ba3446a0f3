version: 1
description: A call centre's records as tickets. Each voice unit is a branch, and regular business (PS) is the job N.
params:
  source:
    type: path
nodes:
  calls:
    type: read
    path: $source
    types:
      date:
        type: date
        format: "%y%m%d"
  real:
    type: where
    input: calls
    condition: outcome IS DISTINCT FROM 'PHANTOM'
  output:
    type: sql
    query: |
      SELECT
        concat_ws('-', "vru+line", call_id) AS id,
        left("vru+line", 4) AS bank_code,
        nullif(server, 'NO_SERVER') AS teller,
        if(type = 'PS', 'N', 'F') AS job,
        call_id AS number,
        date + vru_entry AS generator_time,
        q_time AS generator_wait_time,
        if(outcome = 'AGENT', generator_time + to_seconds(greatest(vru_time, 0) + q_time), NULL) AS teller_start_time,
        teller_start_time + to_seconds(ser_time) AS teller_end_time
      FROM real
