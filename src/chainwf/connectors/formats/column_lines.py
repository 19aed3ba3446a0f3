"""Decode a column of text as if each value were a line of a file."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Conventions, Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.blocks import Files, Typed, UnfitCells
from chainwf.connectors.formats.decoding.columns import Columns, Evidence, packed, unpacked
from chainwf.connectors.formats.decoding.decoder import Cells
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.lines import LineDecoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError, excerpt, suggest
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.schema import TEXT, UNTYPED, Column, Schema, folded


class ColumnLines:
    """`surveyed` are the rows that `survey` gave, without their places. They decide the inferred types."""

    def __init__(self, options: ReadOptions, embedded: EmbeddedEngine, surveyed: Any = ()) -> None:
        self._options, self._work = options, Cellwork(embedded, options.timezone)
        nothing = DataFile(Path(), "the column", 0, time.time(), "", content=b"")
        decoder = opener_of(options)(nothing, options, self._work)
        assert isinstance(decoder, LineDecoder)
        self._decoder, self.is_open_ended = decoder, decoder.open_ended
        conventions = Conventions(options.decimal, frozenset(), decoder.usual_marks, options.date_format)
        self._columns = Columns(conventions, options.nulls, True, self._work)
        known = self._cells(pa.nulls(1, pa.string())).columns
        self._name_columns([*(decoder.names or known), *(name for name, _, _ in surveyed)])
        for name, cells in known.items():
            if folded(name) not in map(folded, options.types):
                self._columns.witness(name, cells, Guess.TEXT)
        for name, guess, cells in surveyed:
            self._columns.witness(name, unpacked(cells), Guess(guess))
        if surveyed:
            self._columns.conclude(self._columns.schema().names)

    @property
    def fingerprint(self) -> str:
        return repr((self._options, [(typing.name, typing.reading) for typing in self._columns.typings()]))

    def schema(self) -> Schema:
        return Schema.of(Column(c.name, TEXT) if c.type == UNTYPED else c for c in self._columns.schema())

    def survey(self, texts: pa.Array) -> Iterator[tuple[int, str, int, str]]:
        """Widen the columns to fit these texts. For each step it gives a column's place and name, a guess and cells."""
        cells, version, columns = self._cells(texts), None, self._columns
        for name, values in cells.columns.items():
            if (typing := columns.find(name)) is None or not (len(typing.witnesses) or typing.declared):
                columns.add(name)
                yield from self._weighed(UnfitCells(name, values.unique()[:2_000], cells.guess(name), 0), True)
        while version != columns.version:
            version = columns.version
            for unfit in self._typed(cells).unfit:
                yield from self._weighed(unfit)

    def fields(self, texts: pa.Array) -> tuple[dict[str, pa.Array], pa.Array]:
        """For each text its fields, by folded name, and why it is bad. One that holds no record has neither."""
        cells = self._cells(texts)
        cells.columns = {name: values for name, values in cells.columns.items() if self._columns.find(name)}
        typed = self._typed(cells)
        for unfit in typed.unfit:
            if not ((typing := self._columns.find(unfit.name)) and typing.declared):
                value = excerpt(str(unfit.cells[0]))
                raise NodeError(f"{value} does not fit the type of '{unfit.name}'", "give it a type under 'types'")
        if [step for unfit in typed.unfit for step in self._weighed(unfit)]:  # Another spelling of its type fits.
            self._columns.conclude([unfit.name for unfit in typed.unfit])
            typed = self._typed(cells)
        reasons, places = np.full(len(texts), None), np.full(len(texts), -1)
        places[np.arange(cells.rows) if cells.lines is None else np.asarray(cells.lines)] = 0
        for bad in typed.bad:
            reasons[bad.line], places[bad.line] = bad.reason, -1
        places[places == 0] = np.arange(typed.rows)
        rows = pa.array(places, mask=places < 0)
        return {key: values.take(rows) for key, values in typed.columns.items()}, pa.array(reasons, pa.string())

    def _name_columns(self, names: list[str]) -> None:
        declared = {folded(name): type for name, type in self._options.types.items()}
        for name in self._options.types:
            if not self.is_open_ended and folded(name) not in map(folded, names):
                raise NodeError(f"no field '{name}'", suggest(name, names, "fields"), setting=("types", name))
        for name in (*names, *self._options.types):
            self._columns.add(name, declared.get(folded(name)))

    def _weighed(self, unfit: UnfitCells, is_news: bool = False) -> Iterator[tuple[int, str, int, str]]:
        if self._columns.weigh(Evidence(unfit.name, unfit.cells, unfit.guess, "a row")) or is_news:
            names = self._columns.schema().names
            place = list(map(folded, names)).index(folded(unfit.name))
            yield place, names[place], int(unfit.guess), packed(unfit.cells)

    def _typed(self, cells: Cells) -> Typed:
        return Files((), self._columns, self._options).typed(self._decoder.file, cells, lambda name: True)

    def _cells(self, texts: pa.Array) -> Cells:
        return self._decoder.decode_texts(pc.ascii_rtrim(texts.cast(pa.string()), "\r\n"))
