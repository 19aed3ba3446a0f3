"""Rows inside JSON and XML documents."""

import json

import pytest

from chainwf.connectors.formats.decoding import text
from chainwf.runtime.inspection import inspect

SHOP = """<?xml version="1.0" encoding="{}"?>
<s:shop xmlns:s="urn:shop"><title>All</title><!-- a note -->
 <s:orders>
  <order id="1"><zip>01067</zip><city>Köln &amp; <![CDATA[<more>]]></city><item>a</item><item>b</item></order>
  <order id="2"><zip/><price currency="EUR">2.5</price><item>c</item></order>
 </s:orders>
</s:shop>"""


def refusal(project, name, content, **settings):
    project.put(name, content)
    (problem, *_) = project.problems(f"a: {json.dumps({'type': 'read', 'path': name, **settings})}")
    return f"{problem.message} {problem.hint}"


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("block", [7, 64, 2**18])
def test_json_records_are_found_wherever_a_block_ends(project, monkeypatch, indent, block):
    for name, size in (("FIRST_BLOCK_BYTES", block), ("BLOCK_BYTES", block), ("LINE_REST_BYTES", 1)):
        monkeypatch.setattr(text, name, size)
    pages = [
        {"items": [{"n": -1}], "data": {"total": 1.5e10, "a.b": [{"n": 0}, {"n": 1}], "more": {"a.b": [{"n": -2}]}}},
        [{"data": {"a.b": None}}, {"data": {"a": {"b": {"n": 2}}}}],
    ]
    content = "\n".join(json.dumps(page, indent=indent) for page in pages)
    assert project.read(content, "a.json", records="data.a.b", types={"n": "bigint"}) == [{"n": n} for n in range(3)]


def test_a_wrong_place_is_named_and_inspect_finds_the_right_one(project):
    content = '{"Records": [{"n": 1}, {"n": 2}], "next": null}'
    assert "no 'records', which 'records' names it has 'Records'" in refusal(
        project, "a.json", content, records="records"
    )
    assert inspect(str(project / "a.json"), {}).settings["records"] == "Records"
    project.put("a.json", content[:-1])
    assert "cut short" in project.failure("a: {type: read, path: a.json, records: Records}").message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize("place", ["order", "orders.order", "/shop/orders/order"])
def test_xml(project, encoding, place):
    assert project.read(SHOP.format(encoding).encode(encoding), "a.xml", records=place) == [
        {"id": 1, "zip": "01067", "city": "Köln & <more>", "item": ["a", "b"], "price": None},
        {"id": 2, "zip": None, "city": None, "item": ["c"], "price": {"currency": "EUR", "text": "2.5"}},
    ]


def test_xml_faults_are_named(project):
    assert "several kinds: title" in refusal(project, "a.xml", SHOP.format("utf-8"))
    assert "has no 'row' it has shop, shop.title" in refusal(project, "a.xml", SHOP.format("utf-8"), records="row")
    assert "line 3: the column 'n' has 'x'" in refusal(
        project, "a.xml", "<r>\n<a n='1'/>\n<a n='x'/></r>", types={"n": "int"}
    )
    assert "line 3: not valid XML" in refusal(project, "a.xml", "<r>\n\n<a></r>")


def test_xml_loads_no_entity(project):
    own = project.put("own.txt", "private")
    declared = f'<!DOCTYPE r [<!ENTITY e SYSTEM "file://{own}">]><r><a>&e;</a></r>'
    assert "declares entities" in refusal(project, "a.xml", declared)
    project.put("own.dtd", '<!ENTITY e "private">')
    said = refusal(project, "a.xml", f'<!DOCTYPE r SYSTEM "{project / "own.dtd"}"><r><a>1</a><a>&e;</a></r>')
    assert "entity" in said.lower() and "private" not in said
