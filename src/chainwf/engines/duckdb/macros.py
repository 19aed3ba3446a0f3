"""chainwf's own SQL functions, as DuckDB macros. Each is created when a statement first uses it.

`list_transform([value], lambda name: ...)[1]` names a value, which a macro would otherwise compute at each use.
"""

import re

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_V4 = rf"{_OCTET}(\.{_OCTET}){{3}}"

_MACROS = {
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
        lambda t: chainwf_v6_halves(CASE WHEN regexp_matches(t, ':{_V4}$')
            THEN regexp_replace(t, '[^:]*$', '')
                || regexp_replace(chainwf_v4(regexp_extract(t, '[^:]*$')), '^(....)', '\1:')
            ELSE t END))[1]""",
    # Text that sorts as addresses do: '4' or '6', then hex digits. NULL if it is no address.
    "chainwf_address": rf"""(a) AS CASE WHEN regexp_full_match(trim(a), '{_V4}') THEN '4' || chainwf_v4(trim(a))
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
}
_CALL = re.compile(rf"(?i)\b({'|'.join(_MACROS)})\(")


def needed_by(sql: str) -> list[str]:
    """The macros that some SQL uses, each after those that it uses itself."""
    names = dict.fromkeys(name.lower() for name in _CALL.findall(sql))
    return list(dict.fromkeys(used for name in names for used in [*needed_by(_MACROS[name]), name]))


def definition(name: str) -> str:
    return f"CREATE TEMPORARY MACRO {name}{_MACROS[name]}"
