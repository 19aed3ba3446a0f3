"""Ready workflows. Each is a YAML file here, with a seeded maker of synthetic data."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from chainwf.core.errors import invalid, suggest
from chainwf.templates import attacks, bank, resolvers, samples


@dataclass(frozen=True)
class TemplateSpec:
    """`result` is the node worth showing, and `data` makes the text of each sample file. A `live` one is a stream."""

    summary: str
    result: str
    data: dict[str, Callable[[], str]]
    live: bool = False


def _parts(*names: str) -> dict[str, Callable[[], str]]:
    """Files that come with a template as they are."""
    return {f"parts/{name}": Path(__file__).parent.joinpath("parts", name).read_text for name in names}


_PHISHING = {
    "data/synthetic-dns.jsonl": samples.dns_answers,
    "data/synthetic-trusted.txt": samples.trusted_domains,
    **_parts("phishing-traffic.yaml", "phishing-filter.yaml"),
}
_SECURITY = {
    "data/synthetic-web.log": attacks.web_log,
    "data/synthetic-flows.jsonl": attacks.flows,
    **_parts("web-rules.csv", "web-alarms.yaml", "flows-zeek.yaml", "flows-netflow.yaml", "flows-collected.yaml"),
}
TEMPLATES = {
    "fireware": TemplateSpec(
        "Count a web server's requests by address, and list the addresses to block",
        "too_busy",
        {"data/synthetic-access.log": samples.access_log},
    ),
    "web-traffic": TemplateSpec(
        "Chart a web server's log by hour, page and outcome, on a dashboard with filters",
        "hourly",
        {"data/synthetic-access.log": samples.access_log},
    ),
    "wap-traffic": TemplateSpec(
        "Derive the site from each mobile request, and sum the traffic by site",
        "ranked",
        {"data/synthetic-requests.csv": samples.mobile_requests},
    ),
    "service-recommendation": TemplateSpec(
        "Find six clusters of customers, and learn which service suits each customer",
        "comparison",
        {"data/synthetic-customers.csv": samples.customers},
    ),
    "customer-churn": TemplateSpec(
        "Learn who leaves with a decision tree, and list the valuable customers at risk",
        "ranked",
        {"data/synthetic-subscribers.csv": samples.subscribers},
    ),
    "phishing-domains": TemplateSpec(
        "Learn to tell phishing hosts by their names and their DNS traffic, and save the model",
        "scores",
        {"data/synthetic-labels.csv": samples.host_labels, **_PHISHING},
    ),
    "user-behaviour": TemplateSpec(
        "Cluster users by when and how much they browse, and find those who fit no pattern",
        "groups.centers",
        {"data/synthetic-browsing.csv": samples.browsing},
    ),
    "user-interests": TemplateSpec(
        "Find each user's favourite sites, and which interests go together",
        "rules",
        {"data/synthetic-browsing.csv": samples.browsing},
    ),
    "social-network": TemplateSpec(
        "Measure a network of calls: degrees, clustering, communities, distances and closeness",
        "summary",
        {"data/synthetic-calls.csv": samples.calls},
    ),
    "hybrid-query": TemplateSpec(
        "Answer from the records, and where they have no answer, train a model and predict",
        "counts",
        {"data/synthetic-partly-known-customers.csv": samples.partly_known_customers},
    ),
    "phishing-live": TemplateSpec(
        "Judge the hosts in DNS queries and web requests as they come, with the model of phishing-domains",
        "worst",
        {
            "data/synthetic-proxy.jsonl": samples.proxy_requests,
            **_parts("synthetic-phishing-model.json"),
            **_PHISHING,
        },
        live=True,
    ),
    "live-traffic": TemplateSpec(
        "Join a stream of requests to users and sites, and keep statistics by window and in all",
        "ranked",
        {
            "data/synthetic-live-requests.jsonl": samples.live_requests,
            "data/synthetic-users.csv": samples.user_regions,
            "data/synthetic-sites.csv": samples.site_categories,
        },
        live=True,
    ),
    "lambda-traffic": TemplateSpec(
        "Serve a web server's archived and live traffic as one table",
        "traffic",
        {"data/synthetic-access.log": samples.access_log, "data/synthetic-archive.log": samples.archived_log},
        live=True,
    ),
    "bank-queue": TemplateSpec(
        "Keep a live board of a bank's queues, and chart the waits by hour and job, and each teller's work",
        "branches",
        {
            "data/synthetic-tickets.jsonl": bank.tickets,
            **_parts("bank-tickets.yaml", "bank-calls.yaml", "bank-collected.yaml", "bank-visits.yaml"),
        },
        live=True,
    ),
    "dns-analytics": TemplateSpec(
        "Clean DNS logs, tie them to subscribers, store them by day, and chart users, categories and regions",
        "active_users",
        {
            **{
                f"data/synthetic-dns/{s}/{d}.log": partial(resolvers.log, s, d)
                for s in resolvers.SERVERS
                for d in resolvers.DAYS
            },
            "data/synthetic-sessions.csv": resolvers.sessions,
            "data/synthetic-crm.csv": resolvers.crm,
            "data/synthetic-categories.csv": resolvers.categories,
            "data/pseudonyms.key": secrets.token_hex,
            **_parts("regions.csv", "daily-curves.yaml", "index-none.yaml", "index-opensearch.yaml"),
        },
    ),
    "network-security": TemplateSpec(
        "Find attacks in eight kinds of log and in flows, and rank the suspect hosts",
        "suspects",
        {
            "data/synthetic-auth.log": attacks.auth_log,
            "data/synthetic-firewall.log": attacks.firewall_log,
            "data/synthetic-ids.jsonl": attacks.ids_alerts,
            "data/synthetic-lookups.jsonl": attacks.lookups,
            "data/synthetic-database.log": attacks.database_log,
            "data/synthetic-router.log": attacks.router_log,
            "data/synthetic-management.log": attacks.management_log,
            **_SECURITY,
        },
    ),
    "network-security-live": TemplateSpec(
        "Alert on web attacks, scans, floods, beacons and leaks as they happen, and keep a block list",
        "blocked",
        {
            "data/synthetic-past-flows.jsonl": attacks.past_flows,
            **_SECURITY,
        },
        live=True,
    ),
}


def text_of(name: str) -> str:
    return Path(__file__).with_name(f"{name}.yaml").read_text()


def tests_of(name: str) -> str:
    return Path(__file__).parent.joinpath("tests", f"{name}.yaml").read_text()


def create(name: str, folder: Path) -> list[Path]:
    """Write a template's files, the workflow first. No file is overwritten."""
    if name not in TEMPLATES:
        raise invalid(f"no template '{name}'", suggest(name, TEMPLATES, "templates"))
    own: dict[str, Callable[[], str]] = {
        "workflow.yaml": partial(text_of, name),
        "workflow.test.yaml": partial(tests_of, name),
    }
    makers = own | TEMPLATES[name].data
    files = {folder / file: make for file, make in makers.items()}
    try:
        if taken := [path for path in files if path.exists()]:
            raise invalid(f"{taken[0]} exists already", "choose another folder")
        for path, make in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(make())
    except OSError as error:
        raise invalid(f"cannot write {error.filename}: {error.strerror}") from None
    return list(files)
