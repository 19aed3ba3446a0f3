"""The public suffix list as an ENUM, which gives SQL a constant-time test of membership without a join."""

from functools import cache
from importlib import resources

from chainwf.dialect import trees
from chainwf.dialect.syntax import to_sql

TYPE = "chainwf_suffix_rules"


@cache
def definition() -> str:
    text = resources.files("publicsuffixlist").joinpath("public_suffix_list.dat").read_text("utf-8")
    rules = [line.split()[0] for line in text.splitlines() if line.strip() and not line.startswith("//")]
    spellings = {*rules, *(".".join(map(_ascii, rule.split("."))) for rule in rules if not rule.isascii())}
    listed = to_sql(trees.literal(" ".join(sorted(spellings))))
    return f"CREATE TEMPORARY TYPE {TYPE} AS ENUM (SELECT unnest(string_split({listed}, ' ')))"


def _ascii(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"
