version: 1
description: Tickets from the collected log named bank.
params:
  source:
    type: path
nodes:
  output:
    type: read
    log: bank
