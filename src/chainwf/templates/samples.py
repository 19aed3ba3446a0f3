"""Synthetic data for the templates. Addresses, names and numbers are those reserved for examples."""

import datetime
import random

_START = datetime.datetime(2026, 1, 5, tzinfo=datetime.UTC)
_SECONDS_A_DAY = 86_400
_PAGES = ["/", "/news", "/search?q=tickets", "/basket", "/static/app.js", "/static/logo.png", "/login"]
_SITES = [f"{name}.example" for name in ("news", "video", "mail", "maps", "music", "shop", "bank", "weather")]


def _moments(chance: random.Random, count: int) -> list[datetime.datetime]:
    seconds = sorted(chance.randrange(_SECONDS_A_DAY) for _ in range(count))
    return [_START + datetime.timedelta(seconds=second) for second in seconds]


def access_log() -> str:
    """A day of a web server's log, in which four addresses flood the login page."""
    chance = random.Random(1)
    flooders = ["203.0.113.7", "203.0.113.66", "203.0.113.140", "2001:db8::bad"]
    visitors = [f"{network}.{host}" for network in ("192.0.2", "198.51.100") for host in range(1, 255)]
    lines = []
    for moment in _moments(chance, 20_000):
        if chance.random() < 0.25:
            client, request, status = chance.choices(flooders, (8, 5, 3, 2))[0], "POST /login", 401
        else:
            client, request = chance.choice(visitors), f"GET {chance.choice(_PAGES)}"
            status = chance.choices((200, 304, 404), (90, 7, 3))[0]
        time = f"{moment:%d}/Jan/{moment:%Y:%H:%M:%S %z}"
        lines.append(f'{client} - - [{time}] "{request} HTTP/1.1" {status} {chance.randrange(200, 40_000)}\n')
    return "".join(lines)


def mobile_requests() -> str:
    """A day of requests from phones."""
    chance = random.Random(2)
    lines = ["phone,time,url,bytes\n"]
    for moment in _moments(chance, 20_000):
        site = chance.choices(_SITES, range(len(_SITES), 0, -1))[0]
        size = int(chance.lognormvariate(12 if site.startswith("video") else 9, 1))
        url = f"http://{site}/page/{chance.randrange(500)}"
        lines.append(f"07700900{chance.randrange(1000):03},{moment:%Y-%m-%d %H:%M:%S},{url},{size}\n")
    return "".join(lines)
