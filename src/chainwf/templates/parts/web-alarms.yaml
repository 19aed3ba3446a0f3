version: 1
description: A row for each request and each rule that it matches. Its input is an access log.
nodes:
  input:
    type: placeholder
  # A signature is plain text, sought in the url or equal to the method. Its weight is from 1, a hint, to 5.
  rules:
    type: read
    path: web-rules.csv
    trim: false
    refresh: 1m
  decoded:
    type: derive
    description: Twice, since attackers encode twice.
    input: input
    columns:
      plain: regexp_replace(lower(url_unescape(url_unescape(replace(request, '+', ' ')))), '\s+', ' ', 'g')
  signatures:
    type: derive
    input: rules
    columns:
      sought: lower(url_unescape(signature))
  output:
    type: sql
    accept: [completeness, non_conflict]
    query: |
      SELECT time, client AS host, family, signature, weight, request, status
      FROM decoded JOIN signatures
        ON if(field = 'method', lower(method) = sought, contains(plain, sought)) AND coalesce(bytes, 0) >= least_bytes
