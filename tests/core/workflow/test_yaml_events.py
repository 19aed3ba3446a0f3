import random

import pytest
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from chainwf import templates
from chainwf.core.workflow.yaml_events import events_of

SLIPS = ["", " ", "  ", '"', "'", "{", "}", "[", "|+", ">", "#", "- ", ": ", "&a ", "*a", "? ", "\t", "nodes:", "---"]


def seen(events):
    try:
        return [
            (type(e), vars_of(e), e.start_mark.line, e.start_mark.column)
            + ((e.end_mark.line, e.end_mark.column) if hasattr(e, "value") else ())
            for e in events()
        ]
    except YAMLError as error:
        return str(error)


def vars_of(event):
    return [getattr(event, name, None) for name in ("value", "style", "anchor", "tag", "flow_style")]


def without_end_places(found):
    return found if isinstance(found, str) else [e[0] if "End" in e[0].__name__ else e for e in found]


@pytest.mark.parametrize("seed", range(3))
def test_parsing_node_by_node_gives_what_parsing_the_whole_does(seed):
    chance, whole = random.Random(seed), templates.text_of("dns-analytics").split("\n")[:130]
    for _ in range(20):
        lines, at = list(whole), chance.randrange(45, len(whole))
        place = chance.choice((0, 2, len(lines[at]), chance.randrange(len(lines[at]) + 1)))
        lines[at] = lines[at][:place] + chance.choice(SLIPS) + lines[at][place + chance.choice((0, 0, 1, 2, 99)) :]
        expected = seen(lambda lines=lines: YAML(typ="safe", pure=True).parse("\n".join(lines)))
        assert without_end_places(seen(lambda lines=lines: events_of(lines))) == without_end_places(expected), lines[at]
