version: 1
tests:
  traffic_is_summed_by_site:
    given:
      requests:
        - {phone: "0701", url: "http://news.example/a", bytes: 10}
        - {phone: "0701", url: "http://news.example/b", bytes: 5}
        - {phone: "0702", url: "no address", bytes: 1}
    expect:
      per_site:
        - {site: news.example, requests: 2, phones: 1, bytes: 15}
        - {site: null, requests: 1, phones: 1, bytes: 1}
