"""Why the service turns a request down. Each has the HTTP status that says so."""

from chainwf.core.errors import Problem, WorkflowError


class Refusal(WorkflowError):
    status = 422

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__([Problem(message=message, hint=hint)])

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.problems[0].message, self.problems[0].hint)


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for what exists and is someone else's."""

    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class TooMany(Refusal):
    status = 429


class NoRoom(Refusal):
    status = 507


class StoreAway(Refusal):
    status = 503
