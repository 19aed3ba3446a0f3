import pytest
from sites import Client

ONE = "out: {type: values, rows: [{n: 1}]}"
PASSWORD = "correct horse"


def with_password(site, user):
    user.ok("PUT", f"/users/{user.name}/password", json={"password": PASSWORD})
    browser = Client(site, user.name)
    browser.ok("POST", "/sign-in", json={"name": user.name, "password": PASSWORD})
    return browser


def test_only_health_and_signing_in_are_open(site):
    stranger, closed = Client(site), 0
    for path, operations in stranger.look("/openapi.json")["paths"].items():
        for method in operations if not path.startswith(("/api/v1/health", "/api/v1/sign-in")) else ():
            reply = stranger.request(method, site.url + path)
            assert reply.status_code == 401 and "sign in" in reply.text, path
            closed += 1
    assert closed > 40
    assert stranger.look("/health")["status"] == stranger.get(f"{site.url}/health").json()["status"] == "ok"
    assert "not valid" in Client(site, token="cwf_guess").refused(401, "GET", "/me")


def test_the_first_link_works_once_and_there_is_no_default_password(site):
    assert site.admin.look("/me")["role"] == "admin"
    assert "used already" in Client(site).refused(401, "GET", site.link)
    for password in ("", "admin"):
        Client(site).refused(401, "POST", "/sign-in", json={"name": "admin", "password": password})


def test_a_session_lasts_until_signing_out(site, user):
    browser = with_password(site, user)
    session = browser.cookies["chainwf_session"]
    assert browser.look("/me")["name"] == user.name
    browser.ok("POST", "/sign-out")
    browser.refused(401, "GET", "/me", headers={"cookie": f"chainwf_session={session}"})


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(site, user):
    browser, path = with_password(site, user), f"/users/{user.name}/password"
    user.refused(403, "PUT", path, json={"password": "another one"})
    assert "at least 8" in user.refused(422, "PUT", path, json={"password": "short", "current": PASSWORD})
    user.ok("PUT", path, json={"password": "another one", "current": PASSWORD})
    browser.refused(401, "GET", "/me")


def test_guessing_is_stopped_after_ten_tries(site, user):
    browser = with_password(site, user)
    for guess in range(10):
        browser.refused(401, "POST", "/sign-in", json={"name": user.name, "password": str(guess)})
    assert "15 minutes" in browser.refused(429, "POST", "/sign-in", json={"name": user.name, "password": PASSWORD})


@pytest.mark.parametrize("header", [{"origin": "http://other.test"}, {"sec-fetch-site": "same-site"}])
def test_another_site_cannot_use_a_session(site, user, header):
    browser = with_password(site, user)
    assert "another site" in browser.refused(403, "POST", "/tokens", json={}, headers=header)
    browser.ok("POST", "/tokens", json={}, headers={"origin": site.url})


def test_revoking_and_disabling_hold_at_once(site, user):
    second = Client(site, token=user.ok("POST", "/tokens", json={"label": "cron"})["token"])
    id = next(token["id"] for token in second.look("/tokens") if token["label"] == "cron")
    site.user().refused(404, "DELETE", f"/tokens/{id}")
    user.ok("DELETE", f"/tokens/{id}")
    second.refused(401, "GET", "/me")
    site.admin.ok("PATCH", f"/users/{user.name}", json={"disabled": True})
    user.refused(401, "GET", "/me")


def test_only_admins_administer(site, user):
    for method, path, body in [
        ("GET", "/users", None),
        ("GET", "/audit", None),
        ("POST", "/users", {"name": "x"}),
        ("PATCH", f"/users/{user.name}", {"role": "admin"}),
        ("POST", "/users/admin/link", None),
        ("PUT", "/users/admin/password", {"password": PASSWORD}),
        ("POST", "/tokens", {"user": "admin"}),
        ("POST", "/workspaces", {"name": "x"}),
        ("PUT", "/connections/x", {"url": "secret:x"}),
    ]:
        assert "only an admin" in user.refused(403, method, path, json=body)
    assert "last admin" in site.admin.refused(409, "PATCH", "/users/admin", json={"role": "viewer"})
    assert "already" in site.admin.refused(409, "POST", "/users", json={"name": user.name.upper()})
    assert "cannot be a name" in site.admin.refused(422, "POST", "/users", json={"name": "../x"})


def test_a_workspace_is_private_until_it_is_shared(site, user):
    other, there = site.user(), {"workspace": user.name}
    user.upload("a.csv", "n\n1\n")
    id = user.run(ONE)["id"]
    paths = [
        "/workflows",
        "/workflows/flow",
        "/workflows/flow/versions",
        "/runs",
        "/files",
        "/files/a.csv",
        "/schedules",
    ]
    paths += [
        f"/runs/{id}{rest}" for rest in ("", "/log", "/events", "/workflow", "/results/out", "/results/out/download")
    ]
    for path in paths:
        other.refused(404, "GET", path, params=there)
    for action in ("pause", "resume", "cancel", "rerun"):
        other.refused(404, "POST", f"/runs/{id}/{action}")
    assert other.look("/workflows") == other.look("/runs") == other.look("/files") == []

    user.ok("PUT", f"/shares/{other.name}", json={"role": "viewer"})
    assert [other.get(path, params=there).status_code for path in paths] == [200] * len(paths)
    for method, path in [
        ("PUT", "/workflows/flow"),
        ("POST", "/workflows/flow/runs"),
        ("DELETE", "/files/a.csv"),
        ("PUT", "/files/b"),
        ("POST", f"/runs/{id}/rerun"),
    ]:
        assert "only view" in other.refused(403, method, path, params=there)

    user.ok("PUT", f"/shares/{other.name}", json={"role": "editor"})
    assert other.save(ONE + " # changed", **there)["version"] == 2
    other.refused(403, "PUT", "/shares/admin", json={"role": "editor"}, params=there)
    user.ok("DELETE", f"/shares/{other.name}")
    other.refused(404, "GET", f"/runs/{id}")


def test_a_viewer_changes_nothing_anywhere(site, user):
    viewer = site.user("viewer")
    user.ok("PUT", f"/shares/{viewer.name}", json={"role": "editor"})
    for workspace in (user.name, viewer.name):
        viewer.refused(403, "PUT", "/workflows/flow", content=ONE, params={"workspace": workspace})
        viewer.refused(403, "POST", "/preview", json={"text": ONE, "result": "out"}, params={"workspace": workspace})


def test_the_audit_trail_says_who_did_what(site, user):
    user.run(ONE)
    user.ok("DELETE", "/workflows/flow")
    actions = [entry["action"] for entry in site.admin.look("/audit") if entry["user"] == user.name]
    assert actions == ["delete workflow", "start run", "save workflow"]
