version: 1
tests:
  a_failed_sign_in_names_its_host:
    given:
      auth:
        - {time: 2026-01-05 10:00:00, program: sshd, message: Failed password for root from 192.0.2.9 port 22 ssh2}
        - {time: 2026-01-05 10:00:01, program: sshd, message: Server listening on port 22}
    expect:
      logins:
        - {host: 192.0.2.9, accepted: false, times: 1}
