"""Send e-mail through an `smtp://` connection."""

import hashlib
import html
import ipaddress
import mimetypes
import re
import smtplib
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from chainwf.connectors.urls import BadUrl, Url, parse_url
from chainwf.core.errors import NodeError, listing, storable
from chainwf.core.plan.backoff import Busy
from chainwf.core.workflow.settings import MAIL_ADDRESS

MAX_ATTACHED_BYTES = 15 * 2**20

_PATIENCE_SECONDS = 30
_LONGEST_SUBJECT = 200
_PORTS = {"implicit": 465, "starttls": 587, "none": 25}
_OPTIONS = ("from", "to", "tls", "ca")


@dataclass(frozen=True)
class Letter:
    """`rows` are shown as a table, and `files` are attached by their names."""

    to: Sequence[str]
    subject: str
    text: str
    rows: Sequence[Mapping[str, str]] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)


class MailServer:
    """By default it uses STARTTLS where that is offered, and sends no bare password to another machine."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._url = name, parse_url(text, name)
        options = self._url.options
        self._sender = options.get("from", "").replace(" ", "+")
        self.usual_recipients = [one.strip().replace(" ", "+") for one in options.get("to", "").split(",") if one]
        self._tls = options.get("tls", "implicit" if self._url.scheme == "smtps" or self._url.port == 465 else None)
        is_addressed = all(map(MAIL_ADDRESS.fullmatch, [self._sender, *self.usual_recipients]))
        if not (self._url.host and is_addressed and self._tls in (None, *_PORTS) and options.keys() <= set(_OPTIONS)):
            hint = f"its options are {listing(_OPTIONS)}; tls is one of {listing(_PORTS)}"
            message = f"the URL of '{name}' is not smtp://USER:PASSWORD@HOST:PORT?from=ADDRESS"
            raise BadUrl(message, hint, setting="connection")

    def send(self, letter: Letter | None, token: str = "") -> None:
        """One try; without a letter, it only signs in. A repeat of a `token` has the same Message-ID."""
        try:
            with closing(self._connected()) as server:
                self._sign_in(server)
                if letter:
                    self._deliver(server, letter, token)
                with suppress(OSError):  # The letter has been taken.
                    server.quit()
        except smtplib.SMTPResponseException as error:
            raise self._refusal(error.smtp_code, error.smtp_error, token) from None
        except (OSError, UnicodeError) as error:
            cause = self._url.redacted(getattr(error, "verify_message", None) or str(error))
            raise NodeError(f"cannot use the mail server '{self._name}': {cause}", setting="connection") from None

    def _connected(self) -> smtplib.SMTP:
        host, port = self._url.host, self._url.port or _PORTS[self._tls or "starttls"]
        if self._tls == "implicit":
            return smtplib.SMTP_SSL(host, port, timeout=_PATIENCE_SECONDS, context=self._context())
        return smtplib.SMTP(host, port, timeout=_PATIENCE_SECONDS)

    def _context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._url.options.get("ca"))

    def _sign_in(self, server: smtplib.SMTP) -> None:
        server.ehlo_or_helo_if_needed()
        is_needed = self._tls == "starttls" or bool(self._url.password and not _is_this_machine(self._url))
        if self._tls in (None, "starttls") and (is_needed or server.has_extn("starttls")):
            server.starttls(context=self._context())
            server.ehlo()
        if self._url.user:
            server.login(self._url.user, self._url.password)

    def _deliver(self, server: smtplib.SMTP, letter: Letter, token: str) -> None:
        """To all or to none, since a second try would otherwise reach some twice."""
        to = letter.to or self.usual_recipients
        for command, address in [(server.mail, self._sender), *((server.rcpt, one) for one in to)]:
            code, reply = command(address)
            if code >= 300:
                raise smtplib.SMTPResponseException(code, b"%b (for %b)" % (reply, address.encode()))
        code, reply = server.data(_message(letter, self._sender, to, token).as_bytes())
        if code >= 300:
            raise smtplib.SMTPResponseException(code, reply)

    def _refusal(self, code: int, reply: bytes | str, token: str) -> NodeError:
        said = self._url.redacted(reply.decode(errors="replace") if isinstance(reply, bytes) else reply)
        message = f"the mail server '{self._name}' answered {code}: {said[:300]}"
        return (
            Busy(message, token, None)
            if 400 <= code < 500
            else NodeError(message, self._url.hint, setting="connection")
        )


def _is_this_machine(url: Url) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.host).is_loopback
    return url.host == "localhost"


def _message(letter: Letter, sender: str, to: Sequence[str], token: str) -> EmailMessage:
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"], message["To"], message["Date"] = sender, ", ".join(to), formatdate()
    message["Subject"] = _on_one_line(letter.subject)[:_LONGEST_SUBJECT]
    message["Message-ID"] = f"<{hashlib.sha256(token.encode()).hexdigest()[:32]}@{sender.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    rows = "".join("\n" + ", ".join(f"{name}: {value}" for name, value in row.items()) for row in letter.rows)
    message.set_content(storable(f"{letter.text}\n{rows}"))
    message.add_alternative(storable(_page(letter)), subtype="html")
    for name, content in letter.files.items():
        kind, packing = mimetypes.guess_type(name)
        main, _, sub = (kind if kind and not packing else "application/octet-stream").partition("/")
        message.add_attachment(content, main, sub, filename=_on_one_line(name))
    return message


def _on_one_line(text: str) -> str:
    """Python would decode an encoded word in a header's text, line ends and all."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", storable(text)).strip().replace("=?", "= ?")


def _page(letter: Letter) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        style = "text-align:left;padding:2px 12px 2px 0"
        return "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    names = list(letter.rows[0]) if letter.rows else []
    table = row("th", names) + "".join(row("td", [one.get(name, "") for name in names]) for one in letter.rows)
    return f'<p style="white-space:pre-wrap">{html.escape(letter.text)}</p>' + (
        f"<table>{table}</table>" if names else ""
    )
