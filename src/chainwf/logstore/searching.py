"""What people type into a search box, as a condition in SQL."""

import re

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.errors import NodeError, excerpt, suggest
from chainwf.plan.schema import TEXT, Column, Schema

_TERM = re.compile(r"""(-?)(?:([\w.@-]+)(:|[<>]=?))?(?:"([^"]*)"?|(\S+))""")


def condition_for(search: str, fields: Schema) -> exp.Expr:
    """All terms must hold. A term is a word, a "phrase", field:value or field>value; a minus before it negates it."""
    tests = []
    for term in _TERM.finditer(search):
        minus, name, operator, text = term[1], term[2], term[3], term[5] or term[4] or ""
        if name and (column := fields.find(name)):
            test = _compared(column, operator, text)
        elif name and re.fullmatch(r"[A-Za-z_]\w*", name) and not text.startswith(("//", ":")):
            hint = suggest(name, fields.names, "fields")
            raise NodeError(f"no field '{name}'", f"{hint}; to search for the text itself, put it in double quotes")
        else:
            texts = [trees.cast(trees.column(column.name), TEXT) for column in fields] or [exp.Null()]
            word = trees.literal(f"{name or ''}{operator or ''}{text}".lower())
            test = trees.expression("contains(lower(concat_ws(' ', $texts)), $word)", texts=texts, word=word)
        tests.append(trees.expression("$x IS NOT TRUE", x=test) if minus else test)
    return trees.all_of(tests)


def _compared(column: Column, operator: str, text: str) -> exp.Expr:
    value: exp.Expr = trees.column(column.name)
    if text == "*" and operator == ":":
        return trees.expression("$x IS NOT NULL", x=value)
    is_number = bool(re.fullmatch(r"-?\d+(\.\d+)?", text))
    if operator == ":" and not (is_number and column.family == "numbers"):
        pattern = re.sub(r"[%_\\]", r"\\\g<0>", text).replace("*", "%")
        return trees.expression(
            "$x ILIKE $pattern ESCAPE '\\'", x=trees.cast(value, TEXT), pattern=trees.literal(pattern)
        )
    if column.family == "numbers" and not is_number:
        raise NodeError(f"'{column.name}' holds numbers, and {excerpt(text)} is none")
    value = trees.cast(value, "DOUBLE", safely=True) if is_number and column.family == "text" else value
    given = exp.Literal.number(text) if is_number else trees.literal(text)
    return trees.expression(f"$x {operator.replace(':', '=')} $given", x=value, given=given)
