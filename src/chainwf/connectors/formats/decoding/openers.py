"""Find the decoder of a format. Its module is imported when it is first needed."""

import importlib
from collections.abc import Callable

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Decoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.registry import KINDS
from chainwf.core.start_up import prepare_decoding

Opener = Callable[[DataFile, ReadOptions, Cellwork], Decoder]


def opener_of(options: ReadOptions) -> Opener:
    prepare_decoding()
    own = "lines.Matched" if options.pattern else "logs.custom_access.CustomAccessLog" if options.log_format else None
    module, _, name = (own or KINDS[options.format].decoder).rpartition(".")
    opener: Opener = getattr(importlib.import_module(f"chainwf.connectors.formats.{module}"), name)
    return opener
