"""Every route of the OpenAPI document, asked by every kind of caller.

Who may use a route is written here, from the manual's table of roles. A route that is missing here fails the tests.
"""

import itertools
from dataclasses import dataclass

import pytest
from sites import Client, on_sqlite

from chainwf.service.http.app import routed

pytestmark = on_sqlite

# Each right lists the callers who lack it, with the status that they get. What a caller may not see is not found.
ANYONE = {}
SIGNED_IN = {"nobody": 401, "disabled": 401}
READ = SIGNED_IN | {"stranger": 404}
WRITE = READ | {"shared viewer": 403, "viewer shared as editor": 403}
OWN = WRITE | {"shared editor": 403}
ADMIN_THERE = OWN | {"owner": 403}
ADMIN = ADMIN_THERE | {"stranger": 403}
OWN_TOKEN = dict.fromkeys(OWN, 404) | SIGNED_IN
CALLERS = [*ADMIN, "admin"]
GUEST = {kind: 404 for kind in CALLERS if kind != "stranger"} | SIGNED_IN
OWN_QUERY = WRITE | {"shared editor": 404, "admin": 404}
CHART = {"chart": "{chart}"}

FLOW = """
triggers: [{files: "none/*"}, {cron: 0 0 1 1 *}]
nodes:
  out: {type: values, rows: [{n: 1}]}
  bars: {type: chart, input: out, kind: table}
"""
DRAFT = {"text": "nodes: {out: {type: values, rows: [{n: 1}]}}"}
CHARTS = {"charts": [{"workflow": "flow", "node": "bars"}]}
LOG_SETTINGS = {"rules": [{"to": "last", "keys": ["n"]}, {"to": "archive"}]}
BULK = '{"index": {"_index": "other"}}\n{"n": 1}\n'
ALERT = {"log": "quiet", "connection": "hook"}


@dataclass
class Ask:
    """`values` fill the path's parameters. A caller with the right gets `status`, by default any success.

    Values and bodies may name what `Team.names` has, such as `{run}`. `after` is a request that makes
    what this one uses up.
    """

    right: dict
    values: str = ""
    json: dict | None = None
    content: str | None = None
    query: dict | None = None
    status: int | None = None
    after: str | None = None


ROUTES = {
    "GET /health": Ask(ANYONE),
    "POST /sign-in": Ask(ANYONE, json={"name": "{signer}", "password": "correct horse"}),
    "GET /sign-in/link": Ask(ANYONE, query={"token": "{link}"}),
    "POST /sign-in/link": Ask(ANYONE, query={"token": "{link}"}, status=303),
    "POST /sign-out": Ask(SIGNED_IN),
    "GET /me": Ask(SIGNED_IN),
    "GET /metrics": Ask(SIGNED_IN),
    "GET /components": Ask(SIGNED_IN),
    "GET /schema/header": Ask(SIGNED_IN),
    "GET /templates": Ask(SIGNED_IN),
    "GET /schedules/next": Ask(SIGNED_IN, query={"cron": "0 0 * * *"}),
    "GET /workspaces": Ask(SIGNED_IN),
    "GET /tokens": Ask(SIGNED_IN),
    "POST /tokens": Ask(OWN | {"stranger": 403}, json={"user": "{owner}"}),
    "DELETE /tokens/{id}": Ask(OWN_TOKEN, "{token}", after="POST /tokens"),
    "GET /users": Ask(ADMIN),
    "POST /users": Ask(ADMIN, json={"name": "{new}"}),
    "PATCH /users/{name}": Ask(ADMIN, "{owner}", json={"spark": True}),
    "PUT /users/{name}/password": Ask(ADMIN, "{spare}", json={"password": "correct horse"}),
    "POST /users/{name}/link": Ask(ADMIN, "{spare}"),
    "GET /users/{name}/activity": Ask(ADMIN, "{spare}"),
    "DELETE /users/{name}": Ask(ADMIN, "{new}", after="POST /users"),
    "GET /teams": Ask(ADMIN),
    "GET /workspaces/{name}": Ask(ADMIN, "{owner}"),
    "DELETE /workspaces/{name}": Ask(ADMIN, "{new}", after="POST /workspaces"),
    "GET /audit": Ask(ADMIN),
    "POST /workspaces": Ask(ADMIN, json={"name": "{new}"}),
    "GET /shares": Ask(READ),
    "PUT /shares/{user}": Ask(OWN, "{spare}", json={"role": "viewer"}),
    "DELETE /shares/{user}": Ask(OWN, "{spare}", after="PUT /shares/{user}"),
    "GET /connections": Ask(READ),
    "PUT /connections/{name}": Ask(ADMIN_THERE, "key", json={"url": "secret:text"}),
    "DELETE /connections/{name}": Ask(ADMIN_THERE, "key", after="PUT /connections/{name}"),
    "POST /connections/{name}/test": Ask(WRITE, "key", json={}, after="PUT /connections/{name}"),
    "GET /connections/{name}/tables": Ask(WRITE, "key", status=422, after="PUT /connections/{name}"),
    "GET /files": Ask(READ),
    "GET /files/{path}": Ask(READ, "a.csv"),
    "PUT /files/{path}": Ask(WRITE, "b.csv", content="n\n1\n"),
    "DELETE /files/{path}": Ask(WRITE, "b.csv", after="PUT /files/{path}"),
    "GET /workflows": Ask(READ),
    "GET /workflows/{name}": Ask(READ, "flow"),
    "GET /workflows/{name}/versions": Ask(READ, "flow"),
    "GET /workflows/{name}/dashboard": Ask(READ, "flow"),
    "PUT /workflows/{name}": Ask(WRITE, "other", content=DRAFT["text"]),
    "DELETE /workflows/{name}": Ask(WRITE, "other", after="PUT /workflows/{name}"),
    "POST /workflows/{name}/runs": Ask(WRITE, "flow"),
    "POST /workflows/{name}/backfill": Ask(WRITE, "flow", json={"from": "2020-01-01", "to": "2020-01-01"}),
    "POST /templates/{name}": Ask(WRITE, "bank-queue"),
    "POST /check": Ask(WRITE, json=DRAFT),
    "POST /counts": Ask(WRITE, json=DRAFT),
    "POST /export": Ask(WRITE, json=DRAFT | {"to": "bpmn"}),
    "POST /workflows/{name}/rename": Ask(WRITE, "flow", json={"name": "flow"}),
    "GET /encodings": Ask(READ, query={"path": "a.csv"}),
    "GET /read-settings": Ask(READ, query={"path": "a.csv"}),
    "PUT /read-settings": Ask(WRITE, query={"path": "a.csv"}, json={"header": "1"}),
    "POST /verify": Ask(WRITE, json=DRAFT),
    "POST /preview": Ask(WRITE, json=DRAFT | {"result": "out"}),
    "POST /preview/distributions": Ask(WRITE, json=DRAFT | {"result": "out"}),
    "POST /preview/values": Ask(WRITE, json=DRAFT | {"result": "out", "column": "n"}),
    "POST /preview/keys": Ask(WRITE, json=DRAFT | {"result": "out", "other": "out"}),
    "POST /preview/formula": Ask(WRITE, json=DRAFT | {"result": "out", "formula": "n + 1"}),
    "POST /inspect": Ask(WRITE, json={"path": "a.csv"}),
    "POST /sql": Ask(WRITE, json={"query": "SELECT 1"}),
    "GET /schedules": Ask(READ),
    "POST /schedules/{id}/pause": Ask(WRITE, "{schedule}"),
    "POST /schedules/{id}/resume": Ask(WRITE, "{schedule}"),
    "POST /schedules/{id}/catch-up": Ask(WRITE, "{schedule}"),
    "POST /schedules/{id}/take-over": Ask(WRITE, "{schedule}"),
    "GET /overview": Ask(READ),
    "GET /recent-runs": Ask(READ, query={"workflow": "flow"}),
    "GET /workflows/{name}/grid": Ask(READ, "flow"),
    "GET /workflows/{name}/backfill": Ask(WRITE, "flow", query={"from": "2020-01-01", "to": "2020-01-01"}),
    "POST /runs/cancel": Ask(WRITE, json={"workflow": "other"}),
    "GET /runs": Ask(READ),
    "GET /runs/{id}": Ask(READ, "{run}"),
    "GET /runs/{id}/workflow": Ask(READ, "{run}"),
    "GET /runs/{id}/log": Ask(READ, "{run}"),
    "GET /runs/{id}/events": Ask(READ, "{run}"),
    "GET /runs/{id}/charts": Ask(READ, "{run}"),
    "GET /runs/{id}/report": Ask(READ, "{run}"),
    "GET /runs/{id}/results/{name}": Ask(READ, "{run} out"),
    "GET /runs/{id}/results/{name}/download": Ask(READ, "{run} out"),
    "POST /runs/{id}/rerun": Ask(WRITE, "{run}"),
    # The run has ended, which only those who may steer it are told.
    "POST /runs/{id}/pause": Ask(WRITE, "{run}", status=409),
    "POST /runs/{id}/resume": Ask(WRITE, "{run}", status=409),
    "POST /runs/{id}/cancel": Ask(WRITE, "{run}", status=409),
    "POST /runs/{id}/nodes": Ask(WRITE, "{run}", json={"nodes": {"more": {"type": "sql"}}}, status=409),
    "GET /dashboards": Ask(READ),
    "GET /dashboards/{name}": Ask(READ, "board"),
    "PUT /dashboards/{name}": Ask(WRITE, "other", json=CHARTS),
    "DELETE /dashboards/{name}": Ask(WRITE, "other", after="PUT /dashboards/{name}"),
    "PUT /dashboards/{name}/layout": Ask(WRITE, "board", json={"boxes": {}}),
    "GET /dashboards/{name}/shares": Ask(WRITE, "board"),
    "POST /dashboards/{name}/shares": Ask(OWN, "board", json={"user": None}),
    "DELETE /dashboards/{name}/shares/{id}": Ask(WRITE, "board {link_id}", after="POST /dashboards/{name}/shares"),
    "GET /shared": Ask(SIGNED_IN),
    "GET /shared/{key}": Ask(GUEST, "{share}"),
    **{
        f"GET {path}/rows{ending}": Ask(right, value, query=query)
        for path, right, value, query in [
            ("/runs/{id}/charts", READ, "{run}", CHART),
            ("/workflows/{name}/dashboard", READ, "flow", CHART),
            ("/dashboards/{name}", READ, "board", {"chart": "{mixed_chart}"}),
            ("/shared/{key}", GUEST, "{share}", {"chart": "{mixed_chart}"}),
        ]
        for ending in ("", "/download")
    },
    "GET /queries": Ask(READ),
    "DELETE /queries": Ask(READ),
    "GET /queries/{id}/rows": Ask(OWN_QUERY, "{query}"),
    "GET /queries/{id}/download": Ask(OWN_QUERY, "{query}"),
    "POST /queries/{id}/chart": Ask(OWN_QUERY, "{query}", json={"kind": "number"}),
    # There is no such model, which only those who may see the workspace are told.
    "GET /models/{name}": Ask(READ, "none", status=404),
    "GET /logs": Ask(READ),
    "GET /logs/{name}/settings": Ask(READ, "app"),
    "GET /logs/{name}/rejects": Ask(READ, "app"),
    "GET /logs/{name}/latest/{table}": Ask(READ, "app last"),
    "POST /logs/{name}/search": Ask(READ, "app", json={}),
    "GET /logs/{name}/storage": Ask(READ, "app"),
    "POST /logs/{name}/records": Ask(READ, "app", json={}),
    "GET /logs/{name}/records/{id}": Ask(READ, "app 0_0"),
    "POST /logs/{name}/download": Ask(READ, "app", json={}),
    "GET /logs/{name}/searches": Ask(READ, "app"),
    "PUT /logs/{name}/searches": Ask(WRITE, "app", json={"title": "all"}),
    "DELETE /logs/{name}/searches": Ask(WRITE, "app", query={"title": "all"}, after="PUT /logs/{name}/searches"),
    "GET /alerts": Ask(READ),
    "GET /firings": Ask(READ),
    "POST /alerts": Ask(WRITE, json=ALERT | {"name": "{new}"}),
    "PUT /alerts/{name}": Ask(WRITE, "{new}", json=ALERT, after="POST /alerts"),
    "DELETE /alerts/{name}": Ask(WRITE, "{new}", after="POST /alerts"),
    "POST /alerts/{name}/mute": Ask(WRITE, "{new}", json={}, after="POST /alerts"),
    "POST /alerts/{name}/unmute": Ask(WRITE, "{new}", after="POST /alerts"),
    "POST /alerts/{name}/test": Ask(WRITE, "none", status=404),
    "PUT /logs/{name}/settings": Ask(WRITE, "app", json=LOG_SETTINGS),
    "POST /logs/{name}": Ask(WRITE, "other", content='{"n": 1}'),
    "PUT /logs/{name}": Ask(WRITE, "other", content='{"n": 1}'),
    "DELETE /logs/{name}": Ask(WRITE, "other", after="POST /logs/{name}"),
    "POST /otlp/v1/logs": Ask(WRITE, json={}),
    "POST /loki/api/v1/push": Ask(WRITE, json={"streams": []}),
    "POST /elastic/_bulk": Ask(WRITE, content=BULK),
    "POST /elastic/{index}/_bulk": Ask(WRITE, "other", content=BULK),
    "POST /diff": Ask(WRITE, json=DRAFT | {"before": DRAFT["text"]}),
    "POST /lineage": Ask(WRITE, json=DRAFT | {"result": "out", "column": "n"}),
    "POST /dry-run": Ask(WRITE, json=DRAFT),
    "POST /tests": Ask(WRITE, json=DRAFT | {"name": "tried", "result": "out"}),
    "POST /tests/run": Ask(WRITE, json=DRAFT | {"name": "tried"}, after="POST /tests"),
    "GET /datasets": Ask(READ),
    "GET /project": Ask(READ),
    "PUT /project": Ask(WRITE, json={"files": {}, "known": {}}),
    "GET /params": Ask(READ),
    "PUT /params/{name}": Ask(WRITE, "least", json={"value": "1"}),
    "DELETE /params/{name}": Ask(WRITE, "least", after="PUT /params/{name}"),
    "GET /disk": Ask(READ),
    "PUT /disk/quota": Ask(ADMIN_THERE, json={"size": "1TB"}),
    "POST /disk/free": Ask(WRITE),
    # This server has no provider.
    "GET /sign-in/oidc": Ask(ANYONE, status=404),
    "GET /sign-in/oidc/callback": Ask(ANYONE, status=404),
}
OPERATIONS = {
    f"{method.upper()} {path.removeprefix('/api/v1')}": operation
    for path, operations in routed().openapi()["paths"].items()
    for method, operation in operations.items()
}


def takes_workspace(route):
    return any(one["name"] == "workspace" for one in OPERATIONS[route].get("parameters", []))


class Team:
    """A workspace that has one of everything, and a caller of each kind."""

    def __init__(self, site):
        self.admin, self.owner = site.admin, site.user()
        self.callers = {"nobody": Client(site), "owner": self.owner, "admin": site.user("admin")}
        for kind, role, share in [
            ("disabled", "editor", "editor"),
            ("stranger", "editor", None),
            ("shared viewer", "editor", "viewer"),
            ("viewer shared as editor", "viewer", "editor"),
            ("shared editor", "editor", "editor"),
        ]:
            self.callers[kind] = site.user(role, disabled=kind == "disabled")
            if share:
                self.owner.ok("PUT", f"/shares/{self.callers[kind].name}", json={"role": share})
        self.names = {"owner": self.owner.name, "spare": site.user().name, "signer": site.user().name}
        self.admin.ok("PUT", f"/users/{self.names['signer']}/password", json={"password": "correct horse"})
        sending = {"logs": ["other"], "workspace": self.owner.name}
        self.sender = Client(site, token=self.admin.ok("POST", "/tokens", json=sending)["token"])
        self._numbers = itertools.count()
        self._furnish()

    def _furnish(self):
        owner = self.owner
        owner.upload("a.csv", "n\n1\n")
        self.names["run"] = owner.run(FLOW, show=["out"])["id"]
        self.names["schedule"] = next(one["id"] for one in owner.look("/schedules") if one["kind"] == "files")
        owner.ok("PUT", "/dashboards/board", json=CHARTS)
        self.names["chart"] = owner.look("/workflows/flow/dashboard")["cards"][0]["key"]
        self.names["mixed_chart"] = owner.look("/dashboards/board")["cards"][0]["key"]
        guest = {"user": self.callers["stranger"].name}
        self.names["share"] = owner.ok("POST", "/dashboards/board/shares", json=guest)["key"]
        self.admin.ok("PUT", "/connections/hook", params={"workspace": owner.name}, json={"url": str(owner.base_url)})
        owner.ok("PUT", "/logs/app/settings", json=LOG_SETTINGS)
        owner.ok("POST", "/logs/app", content='{"n": 1}')

    def prepare(self, ask):
        self.names["new"] = f"{self.owner.name}-{next(self._numbers)}"
        if ask.after:
            assert self.send(self.admin, ask.after).is_success
        if ask.values == "{token}":
            self.names["token"] = self.owner.look("/tokens")[0]["id"]
        if ask.values == "{query}":
            self.names["query"] = self.owner.ok("POST", "/sql", json={"query": "SELECT 1", "keep": True})["id"]
        if "{link_id}" in ask.values:
            self.names["link_id"] = self.owner.look("/dashboards/board/shares")[-1]["id"]
        if "{link}" in (ask.query or {}).values():
            self.names["link"] = self.admin.ok("POST", f"/users/{self.names['spare']}/link")["path"].partition("=")[2]

    def send(self, client, route, workspace=None):
        ask, (method, path), parameters = ROUTES[route], route.split(), OPERATIONS[route].get("parameters", [])
        slots = sorted((f"{{{one['name']}}}" for one in parameters if one["in"] == "path"), key=path.index)
        for slot, value in zip(slots, ask.values.format_map(self.names).split(), strict=True):
            path = path.replace(slot, value)
        query = self._filled(ask.query) or {}
        if takes_workspace(route):
            query["workspace"] = workspace or self.owner.name
        reply = client.request(method, path, params=query, json=self._filled(ask.json), content=ask.content)
        if client is not self.admin:
            client.cookies.clear()
        return reply

    def trail(self):
        """Each change leaves an entry."""
        return self.admin.look("/audit", limit=1)

    def _filled(self, mapping):
        slots = {f"{{{name}}}": value for name, value in self.names.items()}
        return mapping and {k: slots.get(v, v) if isinstance(v, str) else v for k, v in mapping.items()}


@pytest.fixture(scope="module")
def team(site):
    return Team(site)


def test_each_route_is_classified_and_the_document_says_which_are_open(new_database):
    assert sorted(OPERATIONS) == sorted(ROUTES)
    for route, operation in OPERATIONS.items():
        assert bool(operation["security"]) == bool(ROUTES[route].right), route


@pytest.mark.parametrize("route", OPERATIONS)
def test_only_those_with_the_right_may_use_a_route(team, route):
    assert route in ROUTES, "say in ROUTES who may use it"
    ask = ROUTES[route]
    team.prepare(ask)
    trail = team.trail()
    assert {kind: team.send(team.callers[kind], route).status_code for kind in ask.right} == ask.right
    if ask.right is WRITE and takes_workspace(route):
        viewer = team.callers["viewer shared as editor"]
        assert team.send(viewer, route, workspace=viewer.name).status_code == 403
    if ask.right is not ANYONE:
        is_sending = route in ("POST /logs/{name}", "PUT /logs/{name}") or route.endswith("/_bulk")
        assert team.send(team.sender, route).status_code == (200 if is_sending else 403)
    assert team.trail() == trail
    for kind in (kind for kind in CALLERS if kind not in ask.right):
        team.prepare(ask)
        reply = team.send(team.callers[kind], route)
        assert reply.status_code == ask.status if ask.status else reply.is_success, (kind, reply.text)
