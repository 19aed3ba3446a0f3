"""Load a user's function, here or on a machine that does not have its file."""

import hashlib
import importlib.util
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from chainwf.core.folders import process_folder
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.start_up import prepare_foreign_code

_IMPORTING = threading.Lock()


@dataclass(frozen=True)
class UserFunction:
    """Calling it gives the function. It is pickled with the modules and the packages beside its file."""

    file: Path
    name: str

    def __call__(self) -> BatchFunction:
        """The file may import its neighbours."""
        prepare_foreign_code()
        file = self.file
        label = f"chainwf_node_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
        specification = importlib.util.spec_from_file_location(label, file)
        assert specification
        with _IMPORTING:
            if str(file.parent) not in sys.path:
                sys.path.append(str(file.parent))
            module = sys.modules[label] = importlib.util.module_from_spec(specification)
            exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
        return cast(BatchFunction, getattr(module, self.name))

    def __reduce__(self) -> tuple[object, ...]:
        return _arrived, (self.file, self.name, sources_beside(self.file))


def sources_beside(file: Path) -> dict[str, bytes]:
    folder = file.parent
    packages = (marker.parent for marker in folder.glob("*/__init__.py"))
    files = [*folder.glob("*.py"), *(module for package in packages for module in package.rglob("*.py"))]
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(files) if path.is_file()}


def _arrived(file: Path, name: str, sources: dict[str, bytes]) -> UserFunction:
    """On a shared file system the file is used in place, so that it finds any data beside it."""
    try:
        if sources_beside(file) == sources:
            return UserFunction(file, name)
    except OSError:
        pass
    folder = process_folder() / hashlib.sha256(repr(sources).encode()).hexdigest()[:16]
    for path, content in sources.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return UserFunction(folder / file.name, name)
