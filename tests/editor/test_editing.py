import pytest
from browsing import Tab
from playwright.sync_api import expect
from sites import eventually

TEXT = """\
# Phones that call a lot.
nodes:
    calls:   {type: values, rows: [{phone: 0555, n: 1}, {phone: "556", n: 7}]}

    busy:  # The threshold is a guess.
        type: where
        input: calls
        condition: n > 5
""".replace("\n", "\r\n")


@pytest.fixture
def tab(tab, user):
    user.ok("PUT", "/workflows/flow", content=TEXT)
    tab.open("workflows/flow")
    return tab


def set_condition(tab, text):
    tab.node("busy").click()
    tab.field("Condition").fill(text)


def test_a_form_changes_one_line_and_undo_brings_it_back(tab, user):
    assert tab.text() == TEXT
    set_condition(tab, "n > 0")
    tab.sees("2 rows, 2 columns")
    tab.page.keyboard.press("Control+s")
    tab.sees("Version 2")
    assert user.get("/workflows/flow").text == TEXT.replace("n > 5", "n > 0")
    tab.page.keyboard.press("Control+z")
    assert tab.text() == TEXT
    tab.press("Redo")
    expect(tab.node("busy")).to_contain_text("n > 0")


def test_the_yaml_view_and_the_canvas_follow_each_other(tab):
    tab.tab("YAML")
    yaml = tab.field("The workflow as YAML")
    yaml.press("Control+End")
    tab.page.keyboard.insert_text("    top: {type: limit, input: busy, rows: 1")
    tab.sees("not valid YAML")
    tab.page.keyboard.type("}")
    tab.node("top").click()
    assert tab.rows("Preview") == [["556", "7"]]
    tab.page.keyboard.press("Delete")
    expect(yaml).not_to_contain_text("limit")
    assert tab.text().startswith(TEXT)


def test_the_keyboard_adds_copies_and_renames(tab):
    keys = tab.page.keyboard
    tab.node("busy").press("Enter")
    keys.press("/")
    keys.type("distinct\n")
    tab.field("Node name").fill("once")
    keys.press("Enter")
    tab.node("once").press("Control+a")
    keys.press("Control+c")
    keys.press("Control+v")
    expect(tab.page.locator(".react-flow__node")).to_have_count(6)
    assert '    calls_2:   {type: values, rows: [{phone: 0555, n: 1}, {phone: "556", n: 7}]}' in tab.text()
    assert "once_2:\r\n      type: distinct\r\n      input: busy_2" in tab.text()


def test_named_ports_connect(tab):
    tab.drag_in("split", 130, 340)
    tab.connect("calls", "split")
    tab.field("Fraction").fill("0")
    tab.drag_in("union", 400, 340)
    tab.connect("split", "union", port="test", input="inputs")
    tab.sees("2 rows, 2 columns")
    assert "inputs: [split.test]" in tab.text()


def test_unsaved_work_survives_a_reload(tab):
    set_condition(tab, "n > 1")
    tab.page.reload()
    tab.sees("Unsaved changes")
    expect(tab.node("busy")).to_contain_text("n > 1")


@pytest.mark.parametrize(
    ("theirs", "choice"),
    [(TEXT.replace("a lot", "often"), "Keep both changes"), (TEXT.replace("n > 5", "n > 6"), "Save mine over it")],
    ids=["apart", "same line"],
)
def test_saving_at_once_is_a_conflict_that_loses_nothing(tab, user, theirs, choice):
    set_condition(tab, "n > 1")
    user.ok("PUT", "/workflows/flow", content=theirs)
    tab.press("Save")
    tab.sees("Someone else saved first")
    expect(tab.button("Keep both changes")).to_be_enabled(enabled="often" in theirs)
    tab.require_accessible()
    tab.press(choice)
    tab.sees("Version 3")
    assert user.get("/workflows/flow").text == theirs.replace("n > 5", "n > 1").replace("n > 6", "n > 1")
    assert user.get("/workflows/flow?version=2").text == theirs
    assert ["409" in error for error in tab.errors] == [True]
    tab.errors.clear()


def test_versions_are_compared_and_restored(tab):
    set_condition(tab, "n > 1")
    tab.press("Save")
    tab.sees("Version 2")
    tab.press("Versions")
    expect(tab.page.locator("del")).to_have_text("condition: n > 5")
    tab.require_accessible()
    tab.press("Restore version 1")
    assert tab.text() == TEXT


def test_a_preview_of_a_sample_says_so(tab, user):
    user.upload("big.csv", "n\n" + "1234567\n" * 3_000_000)
    user.save("out: {type: read, path: big.csv}", "big")
    tab.open("workflows/big")
    tab.node("out").click()
    tab.sees("Sample: only the start of out was read")
    tab.tab("Profile")
    assert tab.rows("Profile")[0][2:5] == ["0", "1", "1234567"]


def test_a_run_takes_parameters_and_is_steered(tab, user):
    user.save(
        "params: {n: {type: integer}}\nnodes: {out: {type: sql, query: SELECT sum(hash(i)) FROM range($n::BIGINT * $n) t(i)}}",
        "long",
    )
    tab.open("workflows/long")
    tab.press("Run")
    tab.field("n").fill("9999999")
    tab.press("Start the run")
    expect(tab.node("out").get_by_role("img", name="running")).to_be_visible()
    tab.press("Pause")
    tab.press("Resume")
    tab.press("Cancel")
    eventually(lambda: user.look("/runs", state="cancelled"))
    tab.tab("Log")
    tab.sees("run paused")


def test_a_viewer_can_look_but_not_change(tab, browser, server, user):
    viewer = server.user("viewer")
    user.ok("PUT", f"/shares/{viewer.name}", json={"role": "viewer"})
    theirs = Tab(browser, server.url).sign_in(viewer)
    theirs.page.get_by_role("link", name="flow", exact=True).click()
    theirs.node("busy").click()
    theirs.page.keyboard.press("Delete")
    expect(theirs.field("Input")).to_be_disabled()
    assert (theirs.text(), theirs.errors) == (TEXT, [])
