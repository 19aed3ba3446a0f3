"""Stored rows that a trainer goes through in passes. Only what a pass computes comes back from the engine."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.matrices import Array, matrix_of, places, slices
from chainwf.algorithms.models.model import Feature, Model, Target
from chainwf.core.plan.engine import Result
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Stored
from chainwf.core.remote_path import AnyPath, drafted

Batches = Iterator[tuple[Array, Array]]
"""Matrices, each with its labels: numbers, or the places of classes."""

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class WeightedSample:
    """Distinct rows, in files. Each has a weight: the number of rows that it stands for."""

    files: Sequence[AnyPath]
    is_whole: bool

    def load(self) -> tuple[Array, Array, Array]:
        """In an order that depends only on the values, so that neither the engine nor the rows' order shows."""
        rows = np.concatenate(list(map(loaded, self.files)), axis=1)
        _, firsts, copies = np.unique(_hashes(rows[:-1], 0), return_index=True, return_inverse=True)
        return rows[:-2, firsts], rows[-2, firsts], np.bincount(copies, rows[-1])


@dataclass(frozen=True)
class Dataset:
    """`query` picks the `rows` of `stored` to learn from. `counts` are each class's rows.

    `declared` is the number of classes, with those that the file lists and no row has.
    """

    context: ProcedureContext
    stored: Stored
    query: exp.Query
    rows: int
    features: list[Feature]
    target: Target | None
    counts: list[int]
    declared: int
    notes: list[str]

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    def scatter(self, work: Callable[[Batches], Result], width: int = 0) -> list[Result]:
        """`work` may hold `width` values for each row."""
        task = partial(_over_matrices, work, self.features, self.target, max(width, len(self.features)))
        return self.context.scatter(self.query, self.stored, task)

    def alone(self, work: "Callable[[Dataset], Result]") -> Result:
        rest = {name: value for name, value in vars(self).items() if name != "context"}
        return self.context.alone(lambda context: work(Dataset(context, **rest)))

    def sample(self, size: int, seed: int) -> WeightedSample:
        share = min(1.0, size / self.rows)
        files = self.scatter(partial(_sampled, share, seed, self.context.folder))
        return WeightedSample([file for some in files for file in some], share == 1)

    def model(self, kind: Any, importance: Any, **body: Any) -> Model:
        facts = {"rows": self.rows, "notes": self.notes, "features": self.features, "target": self.target}
        return Model(kind=kind, importance=list(map(float, importance)), **facts, **body)  # type: ignore[arg-type]


def by_feature(values: Array, features: Sequence[Feature]) -> Array:
    """Sum what belongs to a linear model's columns."""
    return np.bincount(np.repeat(np.arange(len(features)), [f.width for f in features]), values, len(features))


def _over_matrices(
    work: Callable[[Batches], Result],
    features: list[Feature],
    target: Target | None,
    width: int,
    batches: Iterator[pa.RecordBatch],
) -> Result:
    parts = slices(batches, width)
    return work((matrix_of(part, features), _labels(part, target)) for part in parts)


def _labels(batch: pa.RecordBatch, target: Target | None) -> Array:
    if target is None:
        return np.zeros(len(batch))
    cells = batch[slot(target.name)]
    return places(cells, target.classes) if target.classes else cells.to_numpy()


def _sampled(share: float, seed: int, folder: AnyPath, batches: Batches) -> list[AnyPath]:
    """A row that repeats is more likely to be taken, in proportion."""
    kept = []
    for matrix, labels in batches:
        rows = np.vstack([matrix, labels])
        hashes, firsts, counts = np.unique(_hashes(rows, seed), return_index=True, return_counts=True)
        taken = hashes / 2.0**64 <= counts * share
        kept.append(np.vstack([rows[:, firsts[taken]], np.maximum(counts[taken], 1 / share)]))
    if not kept:
        return []
    return [saved(np.concatenate(kept, axis=1), folder)]


def saved(array: Array, folder: AnyPath) -> AnyPath:
    with drafted(path := folder / f"{os.urandom(8).hex()}.npy") as draft, draft.open("wb") as file:
        np.save(file, array)
    return path


def loaded(path: AnyPath) -> Any:
    return np.load(path if isinstance(path, Path) else io.BytesIO(path.read_bytes()))


def _hashes(rows: Array, seed: int) -> Array:
    hashes = np.full(rows.shape[1], (seed + 1) % 2**64, np.uint64)
    for bits in [*(np.ascontiguousarray(row).view(np.uint64) for row in rows), np.ones(1, np.uint64)]:
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _ODD
        hashes += bits
    return hashes
