"""chainwf's own SQL functions, as DuckDB macros. Each is created when a statement first uses it.

`list_transform([value], lambda name: ...)[1]` names a value, which a macro would otherwise compute at each use.
"""

import re
from functools import lru_cache

from chainwf.engines.duckdb import clocks, suffixes

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
V4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_URL = (
    r"(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*)://(?:[^/?#]*@)?(\[[^\]/]*\]|[^:/?#]*)(?::([^/?#]*))?)?"
    r"([^?#]*)(?:\?([^#]*))?(?:#(.*))?"
)

MACROS = {
    "chainwf_v4": r"""(a) AS printf('%02x%02x%02x%02x', CAST(split_part(a, '.', 1) AS INT),
        CAST(split_part(a, '.', 2) AS INT), CAST(split_part(a, '.', 3) AS INT), CAST(split_part(a, '.', 4) AS INT))""",
    "chainwf_groups": """(a) AS CASE WHEN a = '' THEN '' WHEN regexp_full_match(a, '[0-9a-f]{1,4}(:[0-9a-f]{1,4})*')
        THEN array_to_string(list_transform(string_split(a, ':'), lambda g: lpad(g, 4, '0')), '') END""",
    "chainwf_v6_halves": """(a) AS list_transform(
        [list_transform(string_split(a, '::'), lambda half: chainwf_groups(half))],
        lambda h: CASE WHEN len(h) = 1 AND length(h[1]) = 32 THEN h[1]
            WHEN len(h) = 2 AND length(h[1] || h[2]) < 32 THEN rpad(h[1], 32 - CAST(length(h[2]) AS INT), '0') || h[2]
            END)[1]""",
    "chainwf_v6": rf"""(a) AS list_transform([lower(regexp_replace(trim(a, '[] '), '%.*', ''))],
        lambda t: chainwf_v6_halves(CASE WHEN regexp_matches(t, ':{V4}$')
            THEN regexp_replace(t, '[^:]*$', '')
                || regexp_replace(chainwf_v4(regexp_extract(t, '[^:]*$')), '^(....)', '\1:')
            ELSE t END))[1]""",
    # Text that sorts as addresses do: '4' or '6', then hex digits. NULL if it is no address.
    "chainwf_address": rf"""(a) AS CASE WHEN regexp_full_match(trim(a), '{V4}') THEN '4' || chainwf_v4(trim(a))
        WHEN contains(a, ':') THEN regexp_replace('6' || chainwf_v6(a), '^60{{20}}ffff', '4') END""",
    "chainwf_subnet_edge": r"""(net, ones) AS list_transform(
        [{'a': chainwf_address(split_part(net, '/', 1)),
          'bits': CASE WHEN NOT contains(net, '/') THEN 999 WHEN regexp_matches(net, '^[^/]*/\d{1,3} *$')
                  THEN CAST(split_part(net, '/', 2) AS INT) END}],
        lambda n: CASE WHEN n.bits IN (999, 4 * length(n.a) - 4) THEN n.a WHEN n.bits < 4 * length(n.a) - 4 THEN
            rpad(left(n.a, 1 + n.bits // 4) || printf('%x',
                    (CAST('0x' || n.a[2 + n.bits // 4] AS INT) & (240 >> (n.bits % 4)) & 15)
                    | (CASE WHEN ones THEN 15 >> (n.bits % 4) ELSE 0 END)),
                 CAST(length(n.a) AS INT), CASE WHEN ones THEN 'f' ELSE '0' END) END)[1]""",
    "chainwf_subnet_first": "(net) AS chainwf_subnet_edge(net, false)",
    "chainwf_subnet_last": "(net) AS chainwf_subnet_edge(net, true)",
    "ip_version": "(a) AS CAST(left(chainwf_address(a), 1) AS BIGINT)",
    "ip_in_subnet": """(a, net) AS CASE WHEN net IS NOT NULL AND chainwf_subnet_first(net) IS NULL
        THEN error('not an IP address or network: ' || net)
        ELSE list_transform([chainwf_address(a)],
            lambda k: k >= chainwf_subnet_first(net) AND k <= chainwf_subnet_last(net))[1] END""",
    "ip_is_private": "(a) AS regexp_matches(chainwf_address(a), '^(4(0a|7f|ac1|c0a8|a9fe)|6(f[cd]|fe[89ab]|0{31}1))')",
    "url_scheme": f"(url) AS nullif(lower(regexp_extract(url, '{_URL}', 1)), '')",
    "url_host": f"(url) AS nullif(lower(trim(regexp_extract(url, '{_URL}', 2), '[]')), '')",
    "url_port": f"(url) AS TRY_CAST(regexp_extract(url, '{_URL}', 3) AS BIGINT)",
    "url_path": f"(url) AS nullif(regexp_extract(url, '{_URL}', 4), '')",
    "url_query": f"(url) AS nullif(regexp_extract(url, '{_URL}', 5), '')",
    "url_fragment": f"(url) AS nullif(regexp_extract(url, '{_URL}', 6), '')",
    # Where the bytes are not UTF-8, the escapes of ASCII are still undone, so one bad byte hides nothing.
    "url_unescape": r"""(t) AS coalesce(try(url_decode(t)),
        url_decode(regexp_replace(t, '%([89a-fA-F][0-9a-fA-F])', '%25\1', 'g')))""",
    "url_param": """(url, wanted) AS list_transform(
        list_filter(string_split(replace(url_query(url), '+', ' '), '&'),
            lambda pair: url_unescape(split_part(pair, '=', 1)) = wanted),
        lambda pair: url_unescape(regexp_replace(pair, '^[^=]*=?', '')))[1]""",
    "chainwf_is_rule": f"(rule) AS {suffixes.is_rule('rule')}",
    "chainwf_last_labels": "(labels, n) AS list_aggr(labels[-n:], 'string_agg', '.')",
    # The public suffix and `more` labels before it.
    "chainwf_domain": r"""(name, more) AS list_transform(
        [CASE WHEN NOT regexp_matches(name, '^\.|\.\.|[:/ ]|^[\d.]*$')
            THEN string_split(lower(rtrim(name, '.')), '.') END],
        lambda labels: list_transform([more + coalesce(list_max(list_transform(range(2, least(len(labels), 8) + 1),
            lambda n: CASE WHEN chainwf_is_rule(chainwf_last_labels(labels, n)) THEN n
                WHEN chainwf_is_rule('*.' || chainwf_last_labels(labels, n - 1))
                THEN n - CAST(chainwf_is_rule('!' || chainwf_last_labels(labels, n)) AS INT) END)), 1)],
            lambda n: CASE WHEN n <= len(labels) THEN chainwf_last_labels(labels, n) END)[1])[1]""",
    "public_suffix": "(name) AS chainwf_domain(name, 0)",
    "registered_domain": "(name) AS chainwf_domain(name, 1)",
    **clocks.MACROS,
}
PUBLIC = [name for name in MACROS if not name.startswith("chainwf_")]
_CALL = re.compile(rf"(?i)\b({'|'.join(MACROS)}|{suffixes.VARIABLE})[(']")


@lru_cache(maxsize=64)
def needed_by(sql: str) -> tuple[str, ...]:
    """The macros that some SQL uses, each after those that it uses itself."""
    names = dict.fromkeys(name.lower() for name in _CALL.findall(sql))
    return tuple(dict.fromkeys(used for name in names for used in [*needed_by(MACROS.get(name, "")), name]))


def definition(name: str) -> str:
    if name == suffixes.VARIABLE:
        return suffixes.definition()
    return f"CREATE TEMPORARY MACRO {name}{MACROS.get(name) or clocks.OVERRIDES[name]}"
