"""What people type into a search box, as a condition in SQL."""

import re

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.errors import NodeError, excerpt, suggest
from chainwf.plan.schema import TEXT, Column, Schema

_QUOTED = r'(?:[^"]|"")*+'
_TERM = re.compile(rf"""(-?)(?:(?:([\w.@-]+)|"({_QUOTED})")(:|[<>]=?))?(?:"({_QUOTED})"?|(\S+))""")


def condition_for(search: str, fields: Schema) -> exp.Expr:
    """All terms must hold. A term is a word, a "phrase", field:value or field>value; a minus before it negates it.

    In quotes, a star is no wildcard, and a quote is written twice.
    """
    tests = []
    for term in _TERM.finditer(search):
        minus, name, operator = term[1], term[2] or _unquoted(term[3]), term[4]
        text = term[6] or _unquoted(term[5])
        if name and (column := fields.find(name)):
            test = _compared(column, operator, text, is_quoted=not term[6])
        elif name and re.fullmatch(r"[A-Za-z_]\w*", name) and not text.startswith(("//", ":")):
            hint = suggest(name, fields.names, "fields")
            raise NodeError(f"no field '{name}'", f"{hint}; to search for the text itself, put it in double quotes")
        else:
            texts = [trees.cast(trees.column(column.name), TEXT) for column in fields] or [exp.Null()]
            word = trees.literal(f"{name or ''}{operator or ''}{text}".lower())
            test = trees.expression("contains(lower(concat_ws(' ', $texts)), $word)", texts=texts, word=word)
        tests.append(trees.expression("$x IS NOT TRUE", x=test) if minus else test)
    return trees.all_of(tests)


def _unquoted(text: str | None) -> str:
    return (text or "").replace('""', '"')


def _compared(column: Column, operator: str, text: str, is_quoted: bool) -> exp.Expr:
    value: exp.Expr = trees.column(column.name)
    if text == "*" and operator == ":" and not is_quoted:
        return trees.expression("$x IS NOT NULL", x=value)
    is_number = bool(re.fullmatch(r"-?\d+(\.\d+)?", text))
    if operator == ":" and not (is_number and column.family == "numbers"):
        pattern = re.sub(r"[%_\\]", r"\\\g<0>", text).replace("*", "*" if is_quoted else "%")
        return trees.expression(
            "$x ILIKE $pattern ESCAPE '\\'", x=trees.cast(value, TEXT), pattern=trees.literal(pattern)
        )
    if column.family == "numbers" and not is_number:
        raise NodeError(f"'{column.name}' holds numbers, and {excerpt(text)} is none")
    value = trees.cast(value, "DOUBLE", safely=True) if is_number and column.family == "text" else value
    given = exp.Literal.number(text) if is_number else trees.literal(text)
    return trees.expression(f"$x {operator.replace(':', '=')} $given", x=value, given=given)
