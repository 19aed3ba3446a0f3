"""Take the URL of a connection or a path apart. It may hold secrets, so no message shows it.

People paste passwords as they are, so `/ @ : # ?` need no encoding where the URL can be read in only one way.
"""

import html
import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from urllib.parse import quote, unquote, unquote_plus

from chainwf.core.errors import NodeError

HOW_TO_ENCODE = "in a user's name or a secret, write / @ : # ? % & + as %2F %40 %3A %23 %3F %25 %26 %2B"
MAX_URL_LENGTH = 32_768
WEB = ("http", "https")
FILE_SCHEMES = ("s3", "hdfs", "file", *WEB)

_HEADER = "header."
_HIDDEN = "***"
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,30})://")
_NAME = r"[^\s/?#@:\[\],]+"
_HOST = rf"(?:\[[\w:.%]+\]|{_NAME})(?::(?:[0-5]?\d{{1,4}}|6[0-4]\d{{3}}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?"
_AFTER_HOSTS = r"(?=/|\?[\w.-]+=|\?[^@]*$|$)"
_HOSTS = {
    "s3": re.compile(_NAME + _AFTER_HOSTS),
    **dict.fromkeys(WEB, re.compile(rf"{_HOST}(?:{_AFTER_HOSTS}|(?=#[^@]*$))")),
}
_ANY_HOSTS = re.compile(rf"(?:{_HOST}(?:,{_HOST})*|:\d{{1,5}})?{_AFTER_HOSTS}")
_SECRET_OPTION = re.compile(r"(?i)^header\.|pass|secret|token|key$|key\.pem|credential|mechanismproperties|jaas")


class BadUrl(NodeError):
    """A URL cannot be read, or can be read in several ways."""


@dataclass(frozen=True, repr=False)
class Url:
    """`account`, `path` and `query` are as they were written. `hosts` may be several, with commas and ports.

    If it `is_doubtful`, an `@` in its path may really end a password.
    """

    scheme: str
    account: str = ""
    hosts: str = ""
    path: str = ""
    query: str = ""
    is_doubtful: bool = field(default=False, kw_only=True)
    own_options: tuple[str, ...] = field(default=(), kw_only=True)
    """The names of those that are a connection's, and not a path's."""

    @property
    def user(self) -> str:
        return _decoded(self.account.partition(":")[0])

    @property
    def password(self) -> str:
        return _decoded(self.account.partition(":")[2])

    @property
    def host(self) -> str:
        """The first, without its port or an address's brackets."""
        return unquote(re.sub(r":\d+$", "", self.hosts.partition(",")[0]).strip("[]"))

    @property
    def port(self) -> int | None:
        found = re.search(r":(\d+)$", self.hosts.partition(",")[0])
        return int(found[1]) if found else None

    @property
    def database(self) -> str:
        return unquote(self.path.removeprefix("/"))

    @property
    def options(self) -> dict[str, str]:
        """A `+` is a space, except in a secret, which is often base64."""
        pairs = (pair.partition("=") for pair in self.query.split("&"))
        return {
            unquote(name): _decoded(value) if _SECRET_OPTION.search(name) else unquote_plus(value)
            for name, _, value in pairs
            if value
        }

    @property
    def headers(self) -> dict[str, str]:
        """On the web, an option `header.NAME` is sent as that header, and is no part of the address."""
        return {name.removeprefix(_HEADER): value for name, value in self.options.items() if name.startswith(_HEADER)}

    @property
    def shown(self) -> str:
        """Without its account and its options."""
        if self.is_doubtful:
            return f"{self.scheme}://{_HIDDEN}@{f'{self.path}?{self.query}'.rpartition('@')[2].partition('?')[0]}"
        return f"{self.scheme}://{self.hosts}{self.path}"

    @property
    def hint(self) -> str | None:
        """For a failure, if it may come from a secret that was not read as it was meant."""
        written = [self.account, *(pair for pair in self.query.split("&") if _SECRET_OPTION.search(pair.split("=")[0]))]
        return HOW_TO_ENCODE if self.is_doubtful or re.search("%[0-9A-Fa-f]{2}", " ".join(written)) else None

    def encoded(self) -> str:
        """For a library that reads URLs by the standard."""
        account = ":".join(quote(_decoded(part), safe="") for part in self.account.split(":", 1))
        query = "&".join(pair for pair in self.query.split("&") if not pair.startswith(_HEADER))
        if self.scheme not in WEB:
            pairs = [pair.partition("=") for pair in query.split("&")]
            query = "&".join(
                f"{name}={quote(_decoded(value), safe=':,')}" if _SECRET_OPTION.search(name) else name + equals + value
                for name, equals, value in pairs
            )
        return (
            f"{self.scheme}://{f'{account}@' if account else ''}{self.hosts}{self.path}{f'?{query}' if query else ''}"
        )

    def redacted(self, text: str) -> str:
        """What a library or a server said, without the secrets that it may repeat."""
        secrets = {self.account.partition(":")[2], self.password}
        secrets |= {value for name, value in self.options.items() if _SECRET_OPTION.search(name)}
        if self.is_doubtful:
            doubted = f"{self.hosts}{self.path}?{self.query}".rpartition("@")[0]
            secrets |= set(re.split(r"[/@:?#]", doubted + "/" + unquote(doubted)))
        forms = {form for secret in secrets for form in _spellings(secret) if form}
        for form in sorted(forms, key=len, reverse=True):
            # A short one may also be a part of a harmless word.
            pattern = re.escape(form) if len(form) > 5 else rf"(?<!\w){re.escape(form)}(?!\w)"
            text = re.sub(pattern, _HIDDEN, text)
        return text


def parse_url(text: str, connection: str | None = None) -> Url:
    """Of the named connection, or else of a `path`."""
    subject, setting = (f"the URL of '{connection}'", "connection") if connection else ("the path's URL", "path")
    if not (start := _SCHEME.match(text := text.strip())):
        raise BadUrl(f"{subject} does not start with a scheme, such as https://", setting=setting)
    if len(text) > MAX_URL_LENGTH:
        raise BadUrl(f"{subject} has over {MAX_URL_LENGTH:,} characters", setting=setting)
    scheme, rest = start[1].lower(), text[start.end() :]
    if scheme in ("sqlite", "file"):
        return Url(scheme, path=rest)
    if not (readings := _readings(scheme, rest)):
        form = "KEY:SECRET@BUCKET/FOLDER" if scheme == "s3" else "USER:PASSWORD@HOST:PORT/PATH"
        raise BadUrl(f"{subject} is not {scheme}://{form}", HOW_TO_ENCODE, setting=setting)
    account, hosts, tail = readings[0]
    # A file's name may well hold an @, so for files the standard's reading stands.
    if len(readings) > 1 and (scheme not in FILE_SCHEMES or re.search(r"[/?#]", account)):
        message = f"{subject} has several @, or one after its host, so it is ambiguous"
        raise BadUrl(message, HOW_TO_ENCODE, setting=setting)
    path, _, query = (tail.partition("#")[0] if scheme in WEB else tail).partition("?")
    pairs = pairwise(pair.partition("=") for pair in query.split("&") if pair)
    if scheme not in WEB and any(_SECRET_OPTION.search(before[0]) and not after[1] for before, after in pairs):
        raise BadUrl(f"{subject} has an option without a value", HOW_TO_ENCODE, setting=setting)
    return Url(scheme, account, hosts, path, query, is_doubtful=len(readings) > 1)


def without_secrets(text: str) -> str:
    """For text that may be a URL, such as a parameter's value."""
    if not (start := _SCHEME.match(text.strip())):
        return text
    try:
        return parse_url(text).shown
    except BadUrl:
        return f"{start[0]}{_HIDDEN}"


def _readings(scheme: str, rest: str) -> list[tuple[str, str, str]]:
    """Each way to cut what follows the scheme into an account, hosts and the remainder. The earliest cut is first."""
    hosts, found = _HOSTS.get(scheme, _ANY_HOSTS), list[tuple[str, str, str]]()
    has_password = ":" in re.split(r"[/?#]", rest, maxsplit=1)[0]
    for cut in [-1, *(at.start() for at in re.finditer("@", rest))]:
        account = rest[: max(cut, 0)]
        if found and (re.search(r"[?;][\w.-]+=", account[len(found[0][0]) :]) or len(found) > 1):
            break  # This @ is in an option's value.
        if (has_password or not found) and (match := hosts.match(rest, cut + 1)):
            found.append((account, match[0], rest[match.end() :]))
    return found


def _spellings(text: str) -> tuple[str, ...]:
    return text, quote(text, safe=""), repr(text)[1:-1], json.dumps(text)[1:-1], html.escape(text)


def _decoded(text: str) -> str:
    """What would not decode to text, such as 100%ab, was not encoded."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text
