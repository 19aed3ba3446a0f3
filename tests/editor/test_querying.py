from playwright.sync_api import expect


def test_a_query_is_run_kept_and_saved_as_a_workflow(tab, user):
    user.ok("PUT", "/files/e.csv", content="source,target\n1,2\n1,3\n")
    tab.open("query")
    tab.field("SQL").fill("CREATE VIEW e AS SELECT * FROM 'e.csv';\nSELECT vertex, degre FROM degree(e) ORDER BY 1")
    tab.press("Run")
    tab.sees("line 2, column 16")
    tab.errors.clear()
    tab.field("SQL").fill("CREATE VIEW e AS SELECT * FROM 'e.csv';\nSELECT vertex, degree FROM degree(e) ORDER BY 1")
    tab.page.keyboard.press("Control+Enter")
    assert tab.rows("The query's rows") == [["1", "2"], ["2", "1"], ["3", "1"]]
    expect(tab.field("Catalogue").get_by_role("button", name="e")).to_be_visible()
    tab.require_accessible()
    tab.press("Explain")
    tab.sees("builds the graph")
    tab.press("Save as a workflow")
    tab.field("Name").fill("degrees")
    tab.press("Save")
    expect(tab.node("degree")).to_be_visible()


def test_a_query_stays_in_its_workspace(user):
    reply = user.post("/sql", json={"query": "SELECT * FROM read('../../../chainwf.db', format => 'text')"})
    assert reply.status_code == 422
    assert "workspace" in reply.text
