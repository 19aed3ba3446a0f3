version: 1
description: Sends the rows nowhere.
nodes:
  input:
    type: placeholder
