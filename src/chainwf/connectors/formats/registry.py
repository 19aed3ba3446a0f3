"""The formats that can be read: what decodes each, and which settings mean something for it."""

from dataclasses import dataclass

from chainwf.connectors.formats import log_schemas
from chainwf.core.plan.schema import TEXT, UNTYPED, Column, Schema

_LINES = "skip skip_footer encoding"
_VARYING = Schema()


@dataclass(frozen=True)
class ReadFormat:
    """`settings` are those that not every format has. `columns` are given if they are always there."""

    decoder: str
    extensions: str = ""
    settings: str = _LINES
    columns: Schema = _VARYING


KINDS = {
    "csv": ReadFormat("delimited.Delimited", ".csv .tsv .tab .psv", f"{_LINES} names header delimiter quote trim"),
    "jsonl": ReadFormat("json_records.JsonLines", ".jsonl .ndjson"),
    "json": ReadFormat("json_records.open_json", ".json", f"{_LINES} records"),
    "xml": ReadFormat("xml_records.XmlDocument", ".xml", "encoding records"),
    "parquet": ReadFormat("columnar.Columnar", ".parquet .pq", ""),
    "orc": ReadFormat("columnar.Orc", ".orc", ""),
    "xlsx": ReadFormat("workbook.Workbook", ".xlsx .xlsm .xlsb .xls .ods", "skip skip_footer names header sheet trim"),
    "arff": ReadFormat("arff.Arff", ".arff"),
    "text": ReadFormat("lines.Lines", ".txt .log", f"{_LINES} pattern multiline", Schema((Column("line", TEXT),))),
    "edges": ReadFormat(
        "edges.Edges", ".edges", columns=Schema((Column("source", UNTYPED), Column("target", UNTYPED)))
    ),
    "apache": ReadFormat("logs.apache.Apache", "", f"{_LINES} log_format", log_schemas.APACHE),
    "syslog": ReadFormat("logs.syslog.Syslog", "", f"{_LINES} year multiline", log_schemas.SYSLOG),
    "logfmt": ReadFormat("logs.logfmt.Logfmt", ".logfmt", f"{_LINES} multiline"),
    "cef": ReadFormat("logs.cef.Cef", ".cef"),
    "w3c": ReadFormat("logs.w3c.ExtendedLog"),
    "container": ReadFormat("logs.containers.ContainerLog", columns=log_schemas.CONTAINER),
    "zeek": ReadFormat("logs.zeek.open_zeek"),
    "bind": ReadFormat("logs.bind.Bind", "", f"{_LINES} year", log_schemas.DNS),
    "unbound": ReadFormat("logs.dns_servers.Unbound", "", f"{_LINES} year", log_schemas.DNS),
    "dnsmasq": ReadFormat("logs.dns_servers.Dnsmasq", "", f"{_LINES} year", log_schemas.DNS),
    "zeek_dns": ReadFormat("logs.zeek.open_zeek_dns", columns=log_schemas.DNS),
    "delta": ReadFormat("", "", ""),
    "rcfile": ReadFormat("", ".rc", "delimiter"),
    "sequence": ReadFormat("", ".seq", "delimiter"),
    "dns_pcap": ReadFormat("logs.captures.Capture", ".pcap .pcapng .cap", "", log_schemas.DNS),
    "netflow": ReadFormat("flows.capture.open_flows", columns=log_schemas.FLOWS),
}
BY_EXTENSION = {extension: name for name, kind in KINDS.items() for extension in kind.extensions.split()}
DNS_FORMATS = [name for name, kind in KINDS.items() if kind.columns == log_schemas.DNS]


def applies(setting: str, format: str) -> bool:
    return setting in KINDS[format].settings.split() or all(setting not in k.settings.split() for k in KINDS.values())
