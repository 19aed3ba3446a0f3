"""Tell people about rows."""

from pydantic import Field

from chainwf.components.base import Component, Context
from chainwf.components.fields import Input
from chainwf.connectors.notices import throttles
from chainwf.connectors.notices.channels import Channel
from chainwf.core.errors import NodeError
from chainwf.core.plan.steps import Deliver, Pass, Steps
from chainwf.core.workflow.settings import ColumnName, Duration, MailAddress, Many


class Notify(Component):
    """Send a notice, to a webhook or by e-mail, if there are any rows, and pass the rows on.

    The JSON body has `text`, `workflow`, `node`, `count`, and the first 20 `rows`. Slack, Discord and Teams get
    [their own forms](schedules.md#notices). A crash may send a notice twice, with the same `Idempotency-Key` header.
    """

    is_output = True

    input: Input = Field(description="The rows to tell of.")
    connection: str = Field(
        description="Names the webhook or the mail server.", json_schema_extra={"format": "connection"}
    )
    message: str = Field("", description="`{column}` is the first row's value, and `{rows}` the number of rows.")
    to: Many[MailAddress] = Field((), max_length=100, description="For e-mail: the addresses.")
    subject: str = Field(
        "", description="For e-mail. It is filled in as `message` is, whose first line is its default."
    )
    keys: Many[ColumnName] = Field((), description="Send a notice for each combination of their values, up to 100.")
    throttle: Duration | None = Field(
        None, description="For the same keys, send at most one notice in this time. The next counts the rows between."
    )
    idle: Duration | None = Field(
        None, description="Post only for silence: when a stream has had no rows for so long, or a batch has none."
    )

    def steps(self, context: Context) -> Steps:
        from chainwf.connectors.notices.sink import COUNT, PLACEHOLDER, Notices

        rows = context.table(self.input)
        keys = tuple(column.name for column in rows.columns(self.keys, "keys"))

        def checked(setting: str) -> str:
            return PLACEHOLDER.sub(
                lambda name: name[0] if name[1] == COUNT else f"{{{rows.column(name[1], setting).name}}}",
                getattr(self, setting),
            )

        message, subject = checked("message"), checked("subject")
        if self.idle and (keys or set(PLACEHOLDER.findall(message + subject)) - {COUNT}):
            raise NodeError("a notice of silence has no rows, so it can use no keys or columns", setting="idle")
        url = context.host.connection(self.connection)
        Channel(self.connection, url, self.to).require_usable(subject)
        sender = throttles.Sender(
            self.connection, message, self.throttle, context.workflow, context.node, list(self.to), subject
        )
        sink = Notices(sender, url, keys, throttles.folder_of(context.identity), context.embedded, self.idle)
        return {"#notify": Deliver(rows, sink), "": Pass(rows)}
