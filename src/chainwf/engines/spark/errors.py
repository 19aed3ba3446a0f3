"""Spark's errors in our words, without its stack traces and the generated SQL that they quote."""

import re

from chainwf.core.errors import NodeError

_CLASSIFIED = re.compile(r"\[([A-Z][A-Z_.0-9]+)\] (.*)")
_CAUSES = {
    "ARITHMETIC_OVERFLOW": ("a number is too large for its type", "cast it to DOUBLE or DECIMAL(38, 0) first"),
    "BINARY_ARITHMETIC_OVERFLOW": ("a number is too large for its type", "cast it to BIGINT first"),
    "DIVIDE_BY_ZERO": ("Division by zero", "divide by nullif(x, 0) to get NULL"),
    "REMAINDER_BY_ZERO": ("Division by zero", "divide by nullif(x, 0) to get NULL"),
}
_HINTS = {
    "Could not convert string": "try_cast(...) gives NULL for such values; a 'where' before this node drops them",
    "OutOfMemoryError": "give Spark more memory, or the node more 'partitions'",
    "No module named": "install it in the Python that the executors use; 'chainwf check --remote' lists what they lack",
    "does not exist": "set 'staging', or let the executors see the files and CHAINWF_HOME under the same paths",
}


def translated(error: Exception) -> NodeError:
    text = str(error)
    found = [match for match in _CLASSIFIED.finditer(text) if not match[1].startswith(("TASK_WRITE", "PYTHON_EXC"))]
    if found and found[0][1].partition(".")[0] in _CAUSES:
        return NodeError(*_CAUSES[found[0][1].partition(".")[0]])
    hint = next((hint for cause, hint in _HINTS.items() if cause in text), None)
    if found and found[0][1] == "USER_RAISED_EXCEPTION":
        message = re.sub(r" SQLSTATE.*", "", found[0][2])[:500]
    else:
        causes = re.findall(r"(?m)^(?:Caused by: |: )?[\w.]*?(\w*(?:Error|Exception): .*)", text)
        message = found[0][2] if found else causes[-1] if causes else text.strip().partition("\n")[0]
        message = f"Spark: {re.sub(r' (SQLSTATE|Use `try_|If necessary set).*', '', message)[:500]}"
    return NodeError(message, hint, code="bad_conversion" if re.search(r"\bstring\b", message) else None)
