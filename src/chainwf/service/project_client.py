"""Push a folder to a server's workspace, and pull it back."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from chainwf.analysis.testing.suites import SUFFIXES, suite_of
from chainwf.connectors.urls import without_secrets
from chainwf.core.errors import Problem, RunError, WorkflowError, invalid, listing
from chainwf.core.workflow.document import Workflow, load
from chainwf.service.change_records import Pushed
from chainwf.service.project_files import MAX_BYTES, code_in, digest_of, workflow_name

VERSION = 1
STATE = ".chainwf-pulled.json"
"""For each server and workspace, the digest of each path as it was last pulled or pushed."""

_PATIENCE = httpx.Timeout(330, connect=10)


@dataclass(frozen=True)
class RemoteWorkspace:
    url: str
    token: str
    workspace: str | None

    def ask(self, method: str, body: object = None) -> Any:
        shown = without_secrets(self.url)
        if not self.url.startswith(("http://", "https://")):
            raise invalid(f"--server {shown} is no address", "write it as https://HOST:PORT")
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise invalid("it needs a token", "set CHAINWF_TOKEN to what 'chainwf token create NAME' prints")
        try:
            reply = httpx.request(
                method,
                f"{self.url.rstrip('/')}/api/v1/project",
                params={"workspace": self.workspace} if self.workspace else None,
                json=body,
                headers={"authorization": f"Bearer {self.token}"},
                timeout=_PATIENCE,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            message = f"cannot reach the server {shown}: {error or type(error).__name__}"
            raise RunError([Problem(message=message, hint="is it running, and is --server right?")]) from None
        try:
            answer = reply.json()
            problems = None if reply.is_success else [Problem(**problem) for problem in answer["problems"]]
        except (ValueError, KeyError, TypeError):
            message = f"{shown} answered {reply.status_code}, and not as a chainwf server does"
            raise RunError([Problem(message=message)]) from None
        if problems is not None:
            raise (WorkflowError if reply.status_code == 422 else RunError)(problems)
        return answer


class ProjectFolder:
    def __init__(self, folder: Path, remote: RemoteWorkspace) -> None:
        self._folder, self._remote = folder, remote
        self._key = f"{without_secrets(remote.url.rstrip('/'))} {remote.workspace or ''}".strip()
        self._state = _state_in(folder / STATE)

    def push(self, more: Sequence[str], dry_run: bool, force: bool) -> Pushed:
        """`more` are globs for further files."""
        files = self._files(more)
        if not any(map(workflow_name, files)):
            raise invalid(f"{self._folder} has no workflows", "they are the files NAME.yaml at its top")
        known = self._state.get(self._key, {})
        encoded = {path: b64encode(content).decode() for path, content in files.items()}
        pushed: Pushed = self._remote.ask("PUT", {"files": encoded, "known": known, "dry_run": dry_run, "force": force})
        if not dry_run:
            self._note(known | {path: digest_of(content) for path, content in files.items()})
        return pushed

    def pull(self, force: bool) -> list[str]:
        """The paths that it has written. A file that has changed only here is left alone."""
        theirs = {path: b64decode(content) for path, content in self._remote.ask("GET").items()}
        known, written, clashes = self._state.get(self._key, {}), [], []
        for path, content in theirs.items():
            ours, new = self._digest(path), digest_of(content)
            if ours != new and (force or ours is None or new != known.get(path)):
                written.append(path)
                clashes += [path] if ours not in (None, known.get(path)) and not force else []
        if clashes:
            hint = "commit or copy them, pull with --force, and merge"
            raise RunError([Problem(message=f"{listing(clashes)} changed both here and on the server", hint=hint)])
        try:
            for path in written:
                (file := self._local(path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(theirs[path])
        except OSError as error:
            raise invalid(f"cannot write {error.filename}: {error.strerror}") from None
        self._note({path: digest_of(content) for path, content in theirs.items()})
        return written

    def _local(self, path: str) -> Path:
        file = self._folder / path
        if not Path(os.path.realpath(file)).is_relative_to(self._folder.resolve()):
            raise invalid(f"'{path}' leads outside {self._folder}")
        is_spelt_short = workflow_name(path) and not file.exists() and file.with_suffix(".yml").exists()
        return file.with_suffix(".yml") if is_spelt_short else file

    def _digest(self, path: str) -> str | None:
        return digest_of(file.read_bytes()) if (file := self._local(path)).is_file() else None

    def _files(self, more: Sequence[str]) -> dict[str, bytes]:
        if not self._folder.is_dir():
            raise invalid(f"no folder {self._folder}")
        paths = list(code_in(self._folder))
        paths += [named for path in paths if path.endswith(SUFFIXES) for named in self._named_by_tests(path)]
        for pattern in more:
            found = [] if pattern.startswith("/") else [file for file in self._folder.glob(pattern) if file.is_file()]
            if not found:
                raise invalid(f"no file in {self._folder} matches {pattern}")
            paths += [file.relative_to(self._folder).as_posix() for file in found]
        files = {}
        for path in sorted(set(paths)):
            if not (file := self._local(path)).is_file() or file.stat().st_size > MAX_BYTES:
                raise invalid(f"{file} is missing, or larger than the limit of {MAX_BYTES // 10**6} MB")
            name, content = workflow_name(path), file.read_bytes()
            if not name or b"nodes" in content:  # The folder may also hold other tools' settings.
                files[f"{name}.yaml" if name else path] = content
        return files

    def _named_by_tests(self, path: str) -> Iterator[str]:
        for test in suite_of(Workflow(""), load(self._folder / path)).tests.values():
            named = (rows.path for rows in (*test.given.values(), *test.expect.values()) if rows.path)
            yield from (os.path.normpath(Path(path).parent / one) for one in named)

    def _note(self, digests: Mapping[str, str]) -> None:
        content = {"version": VERSION, "servers": self._state | {self._key: digests}}
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / STATE).write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")
        except OSError as error:
            raise invalid(f"cannot write {self._folder / STATE}: {error.strerror}") from None


def _state_in(file: Path) -> dict[str, dict[str, str]]:
    try:
        content = json.loads(file.read_bytes())
        if content["version"] != VERSION:
            raise invalid(f"{file} has version {content['version']}, which needs a newer chainwf")
        return {str(key): dict(digests) for key, digests in content["servers"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise invalid(f"{file} is damaged", "remove it, and pull again") from None
