"""The template dns-analytics on synthetic BIND logs, against the same job by hand in local PySpark."""

import argparse
import os
import sys
from pathlib import Path

from measuring import CHAINWF, WORK, Targets, generate, once

from chainwf import templates

ADDRESS = "'10.' || ({0}) // 65536 || '.' || ({0}) // 256 % 256 || '.' || ({0}) % 256"
SUBSCRIBERS = 100_000
LINES = f"""SELECT strftime(TIMESTAMP '2026-01-05' + to_milliseconds(n * 86_400_000 // {{lines}}),
    '%d-%b-%Y %H:%M:%S.%g')
        || ' client @0x7f00 ' || {ADDRESS.format(f"hash(n, {{server}}) % {SUBSCRIBERS}")}
        || '#5300 (' || name || '): query: ' || name || ' IN A + (192.0.2.53)'
    FROM (SELECT n, 'h' || hash(n, 7) % 5 || '.site' || floor(20_000 * pow(hash(n, {{server}}, 8) % 1e6 / 1e6, 4))::INT
            || '.example' AS name
        FROM (SELECT range - (range % 50 = 1)::INT AS n FROM range({{lines}})))"""
TABLES = {
    "sessions": f"""SELECT {ADDRESS.format(f"(n + 37 * k) % {SUBSCRIBERS}")} AS address, 'S' || n AS subscriber,
        TIMESTAMP '2026-01-05' + to_hours(6 * k) AS start, start + INTERVAL 6 HOUR AS "end"
        FROM range({SUBSCRIBERS}) a(n), range(4) b(k)""",
    "crm": f"""SELECT 'S' || range AS subscriber, ['Istanbul', 'Ankara', 'Izmir', 'Adana'][1 + range % 4] AS region
        FROM range({SUBSCRIBERS})""",
    "categories": "SELECT 'site' || range || '.example' AS domain, 'kind ' || range % 9 AS category FROM range(15_000)",
}


def prepared(lines: int) -> Path:
    """Four resolvers, of whose lines one in fifty is a repeat."""
    folder = WORK / f"resolving-{lines}"
    (folder / "workflow.yaml").unlink(missing_ok=True)
    for name, make in {
        "workflow.yaml": lambda: templates.text_of("dns-analytics"),
        **templates.TEMPLATES["dns-analytics"].data,
    }.items():
        if "synthetic" not in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(make())
    for server in range(4):
        query = LINES.format(lines=lines // 4, server=server)
        generate(
            folder / f"data/synthetic-dns/ns{server}/2026-01-05.log", query, "(FORMAT csv, HEADER false, QUOTE '')"
        )
    for name, query in TABLES.items():
        generate(folder / f"data/synthetic-{name}.csv", query)
    return folder


def ours(folder: Path, targets: Targets) -> float:
    command = "run workflow.yaml --no-incremental --memory 4GB --report report.html --show active_users --format csv"
    figure = once(["sh", "-c", f'exec "$0" {command} > chainwf.csv', *CHAINWF], folder)
    print(f"  chainwf, {folder.name}: {figure.seconds:.1f} s, {figure.megabytes:,.0f} MB")
    targets.at_most("GB", figure.megabytes / 1000, 4)
    return figure.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=50_000_000)
    lines, targets = parser.parse_args().lines, Targets()
    small, large = prepared(lines // 10), prepared(lines)
    tenth, whole = ours(small, targets), ours(large, targets)
    print(f"  {lines / whole / (os.cpu_count() or 1):,.0f} lines a core-second")
    targets.at_most("time against ten times a tenth's", whole / (10 * tenth), 1.2)
    theirs = once([sys.executable, str(Path(__file__).with_name("resolving_peer.py"))], large).seconds
    targets.at_least(f"speed against PySpark's {theirs:.0f} s", theirs / whole, 4)
    targets.same_rows(large / "chainwf.csv", large / "pyspark.csv")
    targets.finish()


if __name__ == "__main__":
    main()
