version: 1
tests:
  a_users_shares_add_up_to_one:
    given:
      known:
        - {phone: "0701", site: news.example}
        - {phone: "0701", site: news.example}
        - {phone: "0701", site: news.example}
        - {phone: "0701", site: games.example}
    expect:
      shares:
        - {site: news.example, share: 0.75}
        - {site: games.example, share: 0.25}
