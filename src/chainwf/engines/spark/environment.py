"""What executors need to run chainwf's tasks: its code, which is sent, and libraries, which are checked."""

import re
import sys
import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from chainwf.core.errors import NodeError
from chainwf.core.folders import process_folder

ALWAYS_NEEDED = ("duckdb", "pyarrow", "sqlglot", "pydantic", "numpy", "orjson", "ruamel.yaml")
_HINT = "install it in the Python that the executors use (PYSPARK_PYTHON)"


def is_remote(spark: Any) -> bool:
    return ".connect." in type(spark).__module__


def has_other_machines(spark: Any) -> bool:
    return is_remote(spark) or not re.fullmatch(r"local(\[.*\])?", spark.sparkContext.master)


def send_code(spark: Any) -> None:
    """It comes before any chainwf that they have."""
    if is_remote(spark):
        spark.addArtifacts(str(_packed_code()), pyfile=True)
    else:
        spark.sparkContext.addPyFile(str(_packed_code()))


def misfits(spark: Any, libraries: Collection[str] = (), modules: Collection[str] = ()) -> list[NodeError]:
    """Why the executors cannot run chainwf's tasks, with these further `libraries` and a user's `modules`."""
    from packaging.requirements import Requirement

    wanted = {one.name.lower(): one.specifier for one in map(Requirement, metadata.requires("chainwf") or ())}
    names = list(dict.fromkeys([*ALWAYS_NEEDED, *libraries]))
    try:
        versions, absent = _looked_at(spark, names, list(modules))
    except Exception as error:
        if fault := _why_no_python(str(error)):
            return [fault]
        raise
    faults = [NodeError(f"the executors' Python has no module '{module}'", _HINT) for module in absent]
    for name, version in zip(names, versions, strict=True):
        if not version:
            faults.append(NodeError(f"the executors' Python lacks {name}{wanted.get(name, '')}", _HINT))
        elif name in wanted and not wanted[name].contains(version, prereleases=True):
            faults.append(NodeError(f"the executors have {name} {version}, and chainwf needs {wanted[name]}", _HINT))
    return faults


def _looked_at(spark: Any, libraries: list[str], modules: list[str]) -> tuple[list[str | None], list[str]]:
    def look(batches: Iterator[Any]) -> Iterator[Any]:
        """It is pickled whole, and so needs nothing of chainwf."""
        import importlib.metadata
        import importlib.util

        import pyarrow as pa

        versions = [next((one.version for one in importlib.metadata.distributions(name=n)), None) for n in libraries]
        absent = [module for module in modules if not importlib.util.find_spec(module)]
        texts = pa.list_(pa.string())
        yield pa.record_batch({"versions": pa.array([versions], texts), "absent": pa.array([absent], texts)})

    row = spark.range(0, 1, 1, 1).mapInArrow(look, "versions array<string>, absent array<string>").first()
    return list(row.versions), list(row.absent)


def _why_no_python(said: str) -> NodeError | None:
    if found := re.search(r"PYTHON_VERSION_MISMATCH.*?(\d+\.\d+)", said, re.DOTALL):
        message = f"the executors have Python {found[1]}, and this is {sys.version_info.major}.{sys.version_info.minor}"
        return NodeError(
            message, "Spark needs the same minor version on both sides: set PYSPARK_PYTHON for the cluster"
        )
    if found := re.search(r"No module named '(\w+)|PACKAGE_NOT_INSTALLED\] (\w+)", said):
        return NodeError(f"the executors' Python lacks {(found[1] or found[2]).lower()}", _HINT)
    if found := re.search(r'Cannot run program "(.*?)"', said):
        return NodeError(f"the executors have no {found[1]}", "set PYSPARK_PYTHON where the Connect server starts")
    return None


@cache
def _packed_code() -> Path:
    package, archive = Path(__file__).parents[2], process_folder() / "chainwf.zip"
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as packed:
        for file in package.rglob("*.py"):
            packed.write(file, file.relative_to(package.parent))
    return archive
