"""E-mail, to a real mail server."""

import email
import email.policy
import ssl
from contextlib import contextmanager

import pytest
import servers
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from sites import eventually, free_port, on_sqlite

import chainwf
from chainwf.service import mailed_results

FAILING = "on_failure: {connection: mail, to: ops@example.com, subject: Broken}\nnodes:\n  a: {type: sql, query: SELECT error('no')}"


class Inbox(list):
    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return "550 no such user" if address.startswith("nobody") else "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients = envelope.rcpt_tos
        return "250 OK"


@contextmanager
def mail_server(project, monkeypatch, tls="starttls"):
    inbox, (certificate, key), context = (
        Inbox(),
        servers.certificate(project.folder),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    context.load_cert_chain(certificate, key)
    secured = {"starttls": {"tls_context": context, "require_starttls": True}, "implicit": {"ssl_context": context}}
    server = Controller(
        inbox,
        hostname="127.0.0.1",
        port=free_port(),
        authenticator=lambda *given: AuthResult(success=tuple(given[-1]) == (b"me@example.com", b"p/w"), handled=False),
        auth_require_tls=False,
        **secured.get(tls, {}),
    )
    server.start()
    scheme = "smtps" if tls == "implicit" else "smtp"
    inbox.url = f"{scheme}://me@example.com:p%2Fw@127.0.0.1:{server.port}?from=flows@example.com&ca={certificate}"
    monkeypatch.setenv("CHAINWF_CONNECTION_MAIL", inbox.url)
    try:
        yield inbox
    finally:
        server.stop()


@pytest.mark.parametrize("tls", ["starttls", "implicit", "none"])
def test_a_row_s_values_stay_text(project, monkeypatch, tls):
    value = "é <b>x</b>\r\nBcc: other@example.com =?utf-8?q?=0D=0AX:_y?=\n.\nend"
    with mail_server(project, monkeypatch, tls) as inbox:
        project.component("notify", [{"v": value}], connection="mail", to=["a@example.com"], subject="{rows}: {v}")
    (letter,) = inbox
    assert letter["subject"].startswith("1: é <b>x</b> Bcc: other") and not {"Bcc", "X"} & set(letter)
    assert inbox.recipients == ["a@example.com"] and letter["from"] == "flows@example.com"
    page = letter.get_body(["html"]).get_content()
    assert "&lt;b&gt;x" in page and "<b>" not in page and "end" in letter.get_body(["plain"]).get_content()


@pytest.mark.parametrize(
    ("tls", "old", "new", "to", "cause"),
    [
        ("starttls", "p%2Fw", "wrong", "a", "answered 535"),
        ("starttls", "&ca=", "&tls=starttls&to=", "a", "is not smtp://"),
        ("none", "?", "?tls=starttls&", "a", "STARTTLS"),
        ("implicit", "", "", "nobody", "no such user .for nobody@"),
    ],
)
def test_a_refusal_is_named_and_nothing_is_sent(project, monkeypatch, tls, old, new, to, cause):
    with mail_server(project, monkeypatch, tls) as inbox, pytest.raises(chainwf.ChainwfError, match=cause):
        monkeypatch.setenv("CHAINWF_CONNECTION_MAIL", inbox.url.replace(old, new))
        project.component("notify", [{"v": 1}], connection="mail", to=["b@example.com", f"{to}@example.com"])
    assert not inbox


def test_an_unknown_certificate_is_refused(project, monkeypatch):
    with mail_server(project, monkeypatch) as inbox, pytest.raises(chainwf.RunError, match="self.signed"):
        monkeypatch.setenv("CHAINWF_CONNECTION_MAIL", inbox.url.partition("&ca=")[0])
        project.component("notify", [{"v": 1}], connection="mail", to="a@example.com")


def test_a_run_mails_its_report_and_outputs_up_to_a_size(project, monkeypatch):
    monkeypatch.setattr(mailed_results, "MAX_ATTACHED_BYTES", 3_000_000)
    flow = """
        on_success: {connection: mail, to: a@example.com, report: true, attach: [small, large]}
        nodes:
          rows: {type: values, rows: [{city: Tromsø, n: 1}]}
          many: {type: sql, query: SELECT * FROM range(600000)}
          bars: {type: chart, input: rows, kind: bar, x: city, y: n}
          small: {type: write, input: rows, path: small.csv}
          large: {type: write, input: many, path: large.csv}
    """
    with mail_server(project, monkeypatch) as inbox:
        assert "no 'write' node 'big'" in project.error(flow.replace("large]", "big]")).message
        project.run(flow, dry_run=True)
        assert "'large' is not attached" in project.run().warnings[0].message
    (letter,) = inbox
    files = {part.get_filename(): part.get_payload(decode=True) for part in letter.iter_attachments()}
    assert (
        files.pop("small.csv") == "city,n\nTromsø,1\n".encode() and b"Troms" in files.pop("report.html") and not files
    )


@on_sqlite
def test_a_failure_is_mailed(project, monkeypatch, site, user):
    with mail_server(project, monkeypatch) as inbox:
        assert project.cli("run", project.write(FAILING)).returncode == 1
        site.admin.ok("PUT", "/connections/mail", json={"url": inbox.url}, params={"workspace": user.name})
        user.run(FAILING)
        eventually(lambda: len(inbox) == 2)
    assert [(letter["to"], letter["subject"]) for letter in inbox] == [("ops@example.com", "Broken")] * 2
