"""`chainwf serve` and `chainwf worker`"""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chainwf.cli.options import duration_of, size_of
from chainwf.cli.signals import stop_on_signal
from chainwf.cli.terminal import say
from chainwf.core.errors import counted, invalid

if TYPE_CHECKING:
    import ssl

    from chainwf.service.background import Capacity
    from chainwf.service.metadata.store import Store
    from chainwf.service.sandbox.pool import Sandbox

Slots = Annotated[
    int | None, typer.Option(min=0, max=256, metavar="N", help="The most runs at once; by default, half the cores.")
]
RunMemory = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The limit for each run; by default they share half the machine's.")
]
Lease = Annotated[
    str,
    typer.Option(
        metavar="DURATION", envvar="CHAINWF_LEASE", help="A run is taken from a worker that is silent so long."
    ),
]
Staging = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="CHAINWF_STAGING", help="A folder in S3 or HDFS that workers on other machines share."
    ),
]

LogFormat = Annotated[
    Literal["text", "json"], typer.Option(envvar="CHAINWF_LOG_FORMAT", help="As JSON, it also logs requests and runs.")
]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65_535)] = 8470,
    slots: Slots = None,
    run_memory: RunMemory = None,
    lease: Lease = "10s",
    keep_runs: Annotated[str, typer.Option(metavar="DURATION", help="How long runs stay in the history.")] = "90d",
    keep_results: Annotated[str, typer.Option(metavar="DURATION", help="How long their rows are kept.")] = "7d",
    upload_limit: Annotated[str, typer.Option(metavar="SIZE", help="The largest file that can be uploaded.")] = "10GB",
    syslog: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Also take syslog, over TCP and UDP.")
    ] = None,
    syslog_to: Annotated[str, typer.Option(metavar="[WORKSPACE/]LOG", help="The log that takes it.")] = "syslog",
    netflow: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Also take NetFlow and IPFIX, over UDP.")
    ] = None,
    netflow_to: Annotated[str, typer.Option(metavar="[WORKSPACE/]LOG", help="The log that takes them.")] = "netflow",
    staging: Staging = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this certificate, in PEM.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's key.")] = None,
    syslog_tls: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Also take syslog over TLS, with that certificate.")
    ] = None,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="CHAINWF_PUBLIC_URL", help="The address that people type, with any path."),
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="Believe this proxy's or network's X-Forwarded-For. Repeatable."),
    ] = None,
    log_format: LogFormat = "text",
) -> None:
    """Start the editor, the API, the scheduler, the collector of logs and a worker."""
    from chainwf.service import background
    from chainwf.service.accounts import credentials
    from chainwf.service.sandbox import pool

    if bool(tls_cert) != bool(tls_key) or (syslog_tls and not tls_cert):
        raise invalid("TLS needs both --tls-cert and --tls-key")
    capacity = _capacity(slots, run_memory, lease, log_format)
    kept = duration_of(keep_runs, "--keep-runs"), duration_of(keep_results, "--keep-results")
    most_upload = size_of(upload_limit, "--upload-limit")
    pool.start()  # It warms up while the server's own modules load.

    from chainwf.service.accounts.providers import Provider
    from chainwf.service.http import app, server
    from chainwf.service.http.frontage import Frontage

    certificate = server.Certificate(tls_cert, tls_key) if tls_cert and tls_key else None
    tls, frontage = certificate.context() if certificate else None, Frontage.of(public_url, trust_proxy or ())
    if not (provider := Provider.configured()) and not credentials.passwords_are_on():
        raise invalid("passwords are turned off, and there is no single sign-on", "set CHAINWF_OIDC_ISSUER")
    address = server.free_address(host, port)
    store, stopping = _store(staging, is_home=True), threading.Event()
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url = (frontage.origin or f"http{'s' * bool(tls)}://{shown}:{port}") + frontage.prefix

    def ready() -> None:
        _tell(f"chainwf is at {url}, and keeps its state in {store.home}", log_format)
        if link := credentials.first_link(store):
            _tell(f"Sign in as the admin with this one-time link: {url}{link}", log_format, partial(print, flush=True))

    with (
        background.working(store, capacity),
        background.scheduling(store, *kept, capacity.memory),
        closing(pool.Sandbox(capacity.memory)) as children,
        _taking("syslog", store, children, syslog, syslog_to, host) if syslog else nullcontext(),
        _taking("syslog-tls", store, children, syslog_tls, syslog_to, host, tls) if syslog_tls else nullcontext(),
        _taking("netflow", store, children, netflow, netflow_to, host) if netflow else nullcontext(),
    ):
        routes = app.build(store, children, stopping, most_upload, frontage, provider)
        server.listen(routes, address, port, certificate, stopping, ready)


def worker(
    slots: Slots = None,
    run_memory: RunMemory = None,
    lease: Lease = "10s",
    staging: Staging = None,
    log_format: LogFormat = "text",
) -> None:
    """Start a further worker. It needs the server's database, and its CHAINWF_HOME or its --staging."""
    from chainwf.service import background

    capacity, store, stopping = (
        _capacity(slots, run_memory, lease, log_format),
        _store(staging, is_home=False),
        threading.Event(),
    )
    stop_on_signal(stopping)
    with background.working(store, capacity):
        _tell(f"working on up to {counted(capacity.slots, 'run')} at once, from {store.home}", log_format)
        while not stopping.wait(0.2):  # A signal that reaches another thread does not wake this one.
            pass


def _tell(news: str, log_format: str, as_text: Callable[[str], None] = say) -> None:
    logging.getLogger(__name__).info("%s", news) if log_format == "json" else as_text(news)


def _store(staging: str | None, is_home: bool) -> "Store":
    from chainwf.service.metadata.store import Store
    from chainwf.service.shared_state import SharedState

    return Store(SharedState.at(staging, is_home) if staging else None)


def _taking(
    kind: str,
    store: "Store",
    children: "Sandbox",
    address: str,
    target: str,
    usual_host: str,
    tls: "ssl.SSLContext | None" = None,
) -> AbstractContextManager[None]:
    from chainwf.connectors.logstore.settings import LOG_NAME
    from chainwf.service.accounts import access
    from chainwf.service.logs import netflow, syslog

    (host, _, port), (workspace, _, name) = address.rpartition(":"), target.rpartition("/")
    if not (port.isdecimal() and 0 < int(port) < 2**16 and LOG_NAME.fullmatch(name)):
        raise invalid(f"--{kind} takes [HOST:]PORT, and --{kind.removesuffix('-tls')}-to takes [WORKSPACE/]LOG")
    place = access.enter(access.operator(store), workspace or "default")
    listening = netflow.listening if kind == "netflow" else partial(syslog.listening, tls=tls)
    return listening(place, children, name, host.strip("[]") or usual_host, int(port))


def _capacity(slots: int | None, run_memory: str | None, lease: str, log_format: Literal["text", "json"]) -> "Capacity":
    from chainwf.service import log_lines
    from chainwf.service.accounts.quotas import usual_quota
    from chainwf.service.accounts.users import MIN_MEMORY
    from chainwf.service.background import Capacity

    log_lines.start(log_format)
    usual_quota()
    memory = size_of(run_memory, "--run-memory", MIN_MEMORY) if run_memory else None
    if (seconds := duration_of(lease, "--lease")) < 1:
        raise invalid("--lease is at least 1s")
    return Capacity.of(slots, memory, seconds)
