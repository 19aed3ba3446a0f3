"""DuckDB's errors in our words, without the generated SQL that they quote."""

import re

from chainwf.core.errors import Code, NodeError, suggest
from chainwf.core.plan.engine import NoSuchColumn
from chainwf.engines.duckdb import macros

_MISSING_COLUMN = re.compile(
    r'Referenced column "?(.*?)"? (?:was )?not found|does not have a column named "(.*?)"$', re.MULTILINE
)
_FAILED_WRITE = re.compile(r'(?:Async write failed .*?)?Could not write file \\?"(.*?)\\?": ([^"\n]*)')
_HINTS = {
    "Out of Memory": "allow more with --memory: some operations cannot spill to disk",
    "Could not convert string": "try_cast(...) gives NULL for such values; a 'where' before this node drops them",
    "Type INT128 with value": "a sum of whole numbers is a BIGINT; for more, sum(CAST(x AS DECIMAL(38, 0)))",
    "of INT32": "small constants and parameters are 32-bit: cast one of them to BIGINT",
    "Division by zero": "divide by nullif(x, 0) to get NULL",
    "WHERE clause cannot contain aggregates": "compute it in a 'group_by' first",
    "WHERE clause cannot contain window": "compute it in a 'derive' first",
}
_CODES: dict[Code, str] = {
    "bad_conversion": r"\bstring\b",
    "unfit_column": "[Cc]olumn|NULL",
    "unfit_text": "VARCHAR",
    "unknown_name": "does not exist",
}


def translated(error: Exception) -> NodeError:
    text = re.split(r"\n+LINE \d+:", str(error))[0]
    if missing := _MISSING_COLUMN.search(text):
        return NoSuchColumn((missing[1] or missing[2]).replace('""', '"'))
    first, _, rest = text.partition("\n")
    hint = next((hint for cause, hint in _HINTS.items() if cause in first), None)
    message = re.sub(r"^(?:[A-Z][A-Za-z ]* Error: )+", "", first)
    if failed := _FAILED_WRITE.match(message):  # A write in the background reports it inside JSON.
        return NodeError(f"cannot write {failed[1]}: {failed[2]}")
    if unknown := re.match(r"(?:\w+ )?Function with name (.*) does not exist", message):
        close = re.findall(r'Did you mean "(?:\w+\.)?(.*?)"', rest)
        return NodeError(
            f"no function '{unknown[1]}'", suggest(unknown[1], [*close, *macros.PUBLIC]), code="unknown_function"
        )
    if mismatch := re.match(r"No function matches the given name and argument types '(.*)'", message):
        forms = [line.strip() for line in rest.splitlines()[1:5] if line.strip()]
        call = mismatch[1].replace("STRING_LITERAL", "VARCHAR").replace("_LITERAL", "")
        return NodeError(f"there is no {call}", "\n".join(["cast a value to fit one of:", *forms]), code=_code(call))
    if "Out of Memory" in first:
        message = f"out of memory: {message}"
    message = message.replace("STRING_LITERAL", "VARCHAR").replace("_LITERAL", "")
    return NodeError(message[:500], hint, code=_code(message[:500]))


def _code(message: str) -> Code | None:
    return next((code for code, wording in _CODES.items() if re.search(wording, message)), None)
