version: 1
tests:
  a_host_has_one_label_however_it_is_spelt:
    given:
      labels:
        - {domain: Bank.Example., label: phishing}
        - {domain: bank.example, label: phishing}
        - {domain: other.example, label: null}
    expect:
      labelled:
        - {host: bank.example, label: phishing}
