"""Journeys in which no work may be lost, and the rows are in view at every step."""

from pathlib import Path

import pytest
from browsing import Tab
from playwright.sync_api import expect
from sites import eventually

PROCESS = Path(__file__).parents[3] / "shared/formats/bpmn/miwg-reference-A.1.0.bpmn"
JOINED = """
orders: {type: read, path: orders.csv, on_bad_rows: reject}
people: {type: values, rows: [{who: a}, {who: c}]}
big: {type: where, input: orders, condition: amount > 6}
joined: {type: join, left: big, right: people, keys: [who]}
"""
ROUTED = """
nodes:
  calls: {type: values, rows: [{n: 1}, {n: 7}]}
  sizes:
    type: route
    input: calls  # All of them.
    cases: [{port: big, when: n > 5}]
  top: {type: limit, input: sizes.big, rows: 5}
"""


def edge(tab, source, target):
    return tab.page.locator(f'.react-flow__edge[aria-label^="Edge from {source} to {target}"]')


def add_after(tab, node, type):
    tab.node(node).click()
    tab.page.keyboard.press("/")
    tab.page.keyboard.type(f"{type}\n")


def command(tab, words):
    tab.page.keyboard.press("Control+k")
    tab.field("Find a command").fill(words)
    tab.page.keyboard.press("Enter")


def test_edges_count_rows_after_a_preview_and_after_a_run(tab, user):
    user.upload("orders.csv", "who,amount\na,5\na,50\nb,70\nb,80\nb,1,extra\n")
    user.save(JOINED)
    tab.open("workflows/flow")
    tab.node("joined").click()
    expect(edge(tab, "big", "joined")).to_have_text("3")
    tab.node("joined").get_by_text("No match: 2 left, 1 right").click()
    assert sorted(tab.rows("Rows left out")) == [["b", "70"], ["b", "80"]]
    tab.sees("of advice")
    expect(tab.page.get_by_role("tab", name="Problems")).to_have_text("Problems")
    tab.require_accessible()

    tab.press("Run")
    tab.sees("1–1 of 1")
    tab.page.reload()
    assert tab.rows("Rows") == [["a", "50"]]
    expect(edge(tab, "big", "joined")).to_have_text("3")
    expect(tab.node("orders").get_by_role("img", name="with rows left out")).to_be_visible()
    expect(tab.node("orders")).to_contain_text("1 rejected")


def test_two_tabs_keep_each_other_s_work(tab, browser, server, user):
    user.save(ROUTED)
    other = Tab(browser, server.url).sign_in(user)
    for one, source in ((tab, "calls"), (other, "top")):
        one.open("workflows/flow")
        add_after(one, source, "distinct")
    other.press("Save")
    other.sees("Version 2")
    tab.press("Save")
    tab.sees("yours becomes distinct_2")
    tab.press("Keep both changes")
    tab.sees("Version 3")
    assert "distinct:\n    type: distinct\n    input: top\n  distinct_2:\n    type: distinct\n    input: calls" in (
        user.get("/workflows/flow").text
    )

    other.press("Run")
    other.press("Load version 3 and run it")
    assert [run["version"] for run in eventually(lambda: user.look("/runs", state="succeeded"))] == [3]
    user.ok("DELETE", "/workflows/flow")
    other.page.keyboard.press("Control+s")
    other.press("Save it again")
    other.sees("Version 4")
    other.page.close()
    assert ["409" in error for error in tab.errors if "404" not in error] == [True]
    tab.errors.clear()


def test_the_keyboard_alone_edits_connects_and_renames(tab, user):
    user.save(ROUTED)
    tab.open("workflows/flow")
    keys = tab.page.keyboard
    expect(tab.node("top")).to_be_visible()
    for key in ("Control+ArrowRight", "Control+ArrowRight", "F2"):
        keys.press(key)
    keys.type("ways\n")
    expect(edge(tab, "ways.big", "top")).to_be_attached()
    keys.press("Control+z")
    expect(tab.field("Node name")).to_have_value("sizes")
    tab.page.get_by_role("textbox", name="Port").fill("")
    keys.type("many")
    expect(edge(tab, "sizes.many", "top")).to_be_attached()

    keys.press("Escape")
    expect(tab.node("sizes")).to_be_focused()
    command(tab, "go to calls")
    keys.press("c")
    tab.field("To the node").select_option("top")
    tab.field("As its").select_option("after")
    tab.require_accessible()
    tab.button("Connect").press("Enter")
    command(tab, "remove edge calls sizes")

    command(tab, "rename the workflow")
    keys.type("calls\n")
    expect(tab.page.get_by_role("heading", name="calls", exact=True)).to_be_visible()
    saved = user.get("/workflows/calls?version=2").text
    assert "    # All of them.\n    cases: [{port: many," in saved
    assert "input: sizes.many, rows: 5, after: [calls]}" in saved
    tab.errors[:] = [error for error in tab.errors if "404" not in error]


def test_a_file_is_read_in_the_encoding_that_the_user_picks(tab, user):
    user.upload("towns.csv", "town;area\nKöln;405,02\nMünchen;310,7\n".encode("cp1252"))
    tab.open("files")
    tab.press("towns.csv")
    choice = tab.page.get_by_role("radio", name="windows-1252")
    expect(choice).to_have_accessible_name("windows-1252 Western European Köln München")
    choice.check()
    expect(tab.page.get_by_role("cell", name="Köln", exact=True)).to_be_visible()
    assert tab.rows("The file's first rows") == [["Köln", "405.02"], ["München", "310.7"]]
    expect(tab.field("Decimal")).to_be_visible()
    tab.require_accessible()
    tab.press("Cancel")
    eventually(lambda: user.ok("GET", "/read-settings?path=towns.csv"))

    user.save("data: {type: read}", draft=True)
    tab.open("workflows/flow")
    tab.node("data").click()
    tab.field("Path").fill("towns.csv")
    expect(tab.page.get_by_role("region", name="Preview", exact=True)).to_contain_text("München")
    tab.errors[:] = [error for error in tab.errors if "422" not in error]


@pytest.mark.skipif(not PROCESS.exists(), reason="it needs the public BPMN files")
def test_a_process_is_imported_exported_filled_in_and_duplicated(tab, user):
    tab.page.locator("input[type=file]").set_input_files(PROCESS)
    tab.press("Create")
    tab.press("Export")
    tab.page.get_by_role("radio", name="jPDL").check()
    assert b"task_1" in tab.download(tab.page.get_by_role("dialog").get_by_role("button", name="Export"))
    tab.node("task_1").click()
    tab.field("What it should do").select_option("sql")
    tab.press("Fill it in")
    tab.press("Duplicate the workflow")
    tab.press("Duplicate")
    expect(tab.page.get_by_role("heading", name="miwg-reference-A.1.0 copy")).to_be_visible()
    assert "type: sql" in user.get("/workflows/miwg-reference-A.1.0 copy").text
