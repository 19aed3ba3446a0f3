version: 1
description: Tickets from a file with the nine fields.
params:
  source:
    type: path
nodes:
  output:
    type: read
    path: $source
