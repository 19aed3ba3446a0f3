version: 1
description: Sends the rows to the connection named search. Running a day again writes the same documents.
nodes:
  input:
    type: placeholder
  indexed:
    type: write
    input: input
    connection: search
    table: dns-traffic
    mode: upsert
    keys: [hour, server, region, domain]
