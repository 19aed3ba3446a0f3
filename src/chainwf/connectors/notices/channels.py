"""Send a notice by the way that its connection names: to a webhook, or by e-mail."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from chainwf.connectors.notices import webhook
from chainwf.connectors.schemes import MAIL_SCHEMES
from chainwf.core.errors import NodeError, Problem, counted, storable


@dataclass(frozen=True)
class Channel:
    """A connection by its name, and for e-mail the addresses."""

    name: str
    url: str = field(repr=False)
    to: Sequence[str] = ()

    @property
    def is_mail(self) -> bool:
        return self.url.strip().partition("://")[0].lower() in MAIL_SCHEMES

    def require_usable(self, subject: str = "") -> None:
        if not self.is_mail:
            webhook.require_webhook(self.name, self.url)
            if self.to or subject:
                message = f"'to' and 'subject' are for e-mail, and the connection '{self.name}' is a webhook"
                raise NodeError(message, setting="to" if self.to else "subject")
            return
        from chainwf.connectors.notices.mail import MailServer

        if not (MailServer(self.name, self.url).usual_recipients or self.to):
            hint = "list the addresses as 'to', or add  &to=ADDRESS  to the connection's URL"
            raise NodeError(f"e-mail through '{self.name}' needs someone to go to", hint, setting="connection")

    def send(self, text: str, details: Mapping[str, Any], token: str, ending: str = "", subject: str = "") -> None:
        """One try."""
        if not self.is_mail:
            return webhook.post(self.name, self.url, text, details, token, ending)
        from chainwf.connectors.notices.mail import Letter, MailServer

        self.require_usable()
        rows = [{name: shown(value) for name, value in row.items()} for row in details.get("rows", ())]
        lines = [text + ending, *details.get("problems", ())[1:]]
        if details.get("count", 0) > len(rows):
            lines.append(f"These are the first {len(rows)} of {counted(details['count'], 'row')}.")
        letter = Letter(self.to, subject or text.strip().partition("\n")[0], "\n".join(lines), rows)
        return MailServer(self.name, self.url).send(letter, token)

    def send_failure(self, workflow: str, run: str, problems: Sequence[Problem], subject: str = "") -> None:
        errors = [storable(str(problem)) for problem in problems if problem.severity == "error"][:20]
        details = {"workflow": workflow, "run": run, "state": "failed", "problems": errors}
        self.send("\n".join([f"{workflow} failed", *errors[:1]]), details, f"{run} failed", subject=subject)


def shown(value: object) -> str:
    return value if isinstance(value, str) else "NULL" if value is None else json.dumps(value)
