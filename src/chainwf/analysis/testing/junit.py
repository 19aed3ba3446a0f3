"""Verdicts in JUnit's XML, which CI services show."""

import re
from collections.abc import Mapping, Sequence

from lxml import etree

from chainwf.analysis.testing.runner import CaseVerdict

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_of(suites: Mapping[str, Sequence[CaseVerdict]]) -> bytes:
    root = etree.Element("testsuites", _totals([one for verdicts in suites.values() for one in verdicts]))
    for file, verdicts in suites.items():
        suite = etree.SubElement(root, "testsuite", {"name": _text(file), **_totals(verdicts)})
        for one in verdicts:
            facts = {"classname": _text(file), "name": _text(one.name), "time": f"{one.seconds:.3f}"}
            case = etree.SubElement(suite, "testcase", facts)
            if one.problems:
                kind, message = "error" if one.broken else "failure", _text(one.problems[0].message)
                etree.SubElement(case, kind, {"message": message}).text = _text("\n".join(map(str, one.problems)))
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)


def _totals(verdicts: Sequence[CaseVerdict]) -> dict[str, str]:
    errors = sum(one.broken for one in verdicts)
    return {
        "tests": str(len(verdicts)),
        "failures": str(sum(bool(one.problems) for one in verdicts) - errors),
        "errors": str(errors),
        "time": f"{sum(one.seconds for one in verdicts):.3f}",
    }


def _text(text: str) -> str:
    return _NOT_IN_XML.sub(lambda mark: mark[0].encode("unicode_escape").decode(), text)
