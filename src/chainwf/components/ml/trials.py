"""The settings that a trainer's `tune` lists, as the trainers to try."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Annotated, Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from chainwf.core.errors import excerpt, suggest
from chainwf.core.workflow.settings import Invalid

MAX_TRIALS = 200


def trials_of(
    trainer: type[BaseModel], tunable: Sequence[str], tune: Mapping[str, Sequence[object]]
) -> list[dict[str, Any]]:
    """Each combination of the values, as their settings' types have them."""
    if math.prod(map(len, tune.values())) > MAX_TRIALS:
        raise Invalid(f"tune: there are more combinations than the limit of {MAX_TRIALS}")
    choices = []
    for name, values in tune.items():
        if name not in tunable:
            raise Invalid(
                f"tune: this trainer has no setting '{name}' to tune",
                suggest(name, tunable, "settings") if tunable else None,
            )
        if not values:
            raise Invalid(f"tune: '{name}' has no values")
        field = trainer.model_fields[name]
        type: Any = Annotated[field.annotation, None, *field.metadata]
        choices.append([_checked(TypeAdapter(type), name, value) for value in values])
    return [dict(zip(tune, values, strict=True)) for values in product(*choices)]


def _checked(adapter: TypeAdapter[Any], name: str, value: object) -> object:
    try:
        return adapter.validate_python(str(value))
    except ValidationError as error:
        raise Invalid(f"tune: {name} cannot be {excerpt(str(value))}: {error.errors()[0]['msg'].lower()}") from None
