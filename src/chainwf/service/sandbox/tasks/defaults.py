"""Work out, for a run's record, the parameters that it was not given."""

import datetime
from collections.abc import Mapping

from chainwf.core.sql.functions import is_volatile
from chainwf.core.sql.parameters import Argument
from chainwf.core.sql.syntax import parse_expression
from chainwf.core.workflow.document import Contents
from chainwf.planner.binding import arguments
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks import results

_MAX_PARAMETERS = 50
_MAX_CHARACTERS = 200


def defaults_of(
    context: TaskContext, document: Contents, own: Mapping[str, object], given: Mapping[str, object]
) -> dict[str, str]:
    """As text. The run is `given` its `own` values and the workspace's.

    Expressions come first, since they are what differs from run to run.
    """
    declared = document.header.params if document.header else {}
    left = {name: parameter for name, parameter in declared.items() if name not in given}
    expressions = {name: one.expression for name, one in left.items() if one.expression is not None}
    texts = _evaluated(context, document, given, expressions)
    texts |= {name: one.default for name, one in left.items() if one.default is not None}
    texts |= {name: str(value) for name, value in given.items() if name not in own}
    kept = list(texts.items())[:_MAX_PARAMETERS]
    return {context.cleaned(name): context.cleaned(text)[:_MAX_CHARACTERS] for name, text in kept}


def _evaluated(
    context: TaskContext, document: Contents, given: Mapping[str, object], expressions: dict[str, str]
) -> dict[str, str]:
    """The run evaluates them again. Wherever it might get other values, they stay as they are written."""
    if not expressions or arguments.SCHEDULED_TIME not in given:
        return expressions
    now, engine = datetime.datetime.now(datetime.UTC), results.engine_for(context)
    values, faults, _ = arguments.resolve(document, given, base=context.files, now=now, embedded=engine)
    if faults or any(is_volatile(parse_expression(text)) for text in expressions.values()):
        return expressions
    return {name: _text(values[name]) if values[name].known else text for name, text in expressions.items()}


def _text(argument: Argument) -> str:
    return "NULL" if argument.value is None else argument.text()
