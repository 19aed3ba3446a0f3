"""Find the parts of a log's lines that its format has no column for."""

from collections.abc import Sequence
from itertools import islice

import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.lines import LineDecoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine

FORMATS_WITH_OMISSIONS = ("apache", "syslog")


def omissions_in(
    files: Sequence[DataFile], options: ReadOptions, embedded: EmbeddedEngine, max_blocks: int | None = None
) -> list[NodeError]:
    """A remark for each kind, with the first line that has it."""
    found: dict[str, str] = {}
    for file in files[:max_blocks]:
        decoder = opener_of(options)(file, options, Cellwork(embedded, options.timezone))
        assert isinstance(decoder, LineDecoder)
        before = 0
        for block in islice(decoder.sampled_blocks(), max_blocks):
            lines, before = decoder.plain(text.split_lines(block)[0]), before + block.skipped
            for part, pattern in decoder.omissions.items():
                if part not in found and (row := pc.index(pc.match_substring_regex(lines, pattern), True).as_py()) >= 0:
                    found[part] = f"{file.label}, line {before + row + 1}"
            before += len(lines)
    hint = "to keep every field, use  format: text  with a 'pattern'"
    hint += ", or give the server's line as 'log_format'" * (options.format == "apache")
    return [NodeError(f"{place} has {part}, which the format leaves out", hint) for part, place in found.items()]
