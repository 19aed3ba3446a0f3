"""Draw the first table of `docs/benchmarks.md` as `docs/benchmarks.svg`."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"(?m)^\| \[(.+?)\]\(.+?\)(.*?) \| (.+?) \| ([\d.]+)× \|$")
WIDTH, EVEN, DOUBLING, STEP = 900, 700, 42, 24


def bar(top: int, work: str, peer: str, ratio: float) -> str:
    end, is_faster = EVEN + DOUBLING * math.log2(ratio), ratio < 1
    colour, anchor, gap = ("#0f9d8a", "end", -5) if is_faster else ("#c2702a", "start", 5)
    return (
        f'<text x="10" y="{top + 13}">{escape(work)}</text>'
        f'<text x="330" y="{top + 13}" fill="#667">{escape(peer)}</text>'
        f'<rect x="{min(end, EVEN):.0f}" y="{top}" width="{abs(end - EVEN):.0f}" height="17" fill="{colour}"/>'
        f'<text x="{end + gap:.0f}" y="{top + 13}" text-anchor="{anchor}">{ratio:g}×</text>\n'
    )


def main() -> None:
    rows = ROW.findall((DOCS / "benchmarks.md").read_text().partition("\n## ")[0])
    height = STEP * (len(rows) + 2)
    bars = "".join(bar(STEP * n + 12, a + b, peer, float(ratio)) for n, (a, b, peer, ratio) in enumerate(rows, 1))
    (DOCS / "benchmarks.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" '
        f'font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n'
        f'<text x="{EVEN - 10}" y="20" text-anchor="end" font-weight="bold">chainwf is faster</text>'
        f'<text x="{EVEN + 10}" y="20" font-weight="bold">The other side is faster</text>\n'
        f'{bars}<path d="M{EVEN} 6V{height - 6}" stroke="#334"/>\n</svg>\n'
    )


if __name__ == "__main__":
    main()
