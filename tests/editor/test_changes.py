"""Tests, dry runs, differences and lineage, in the browser."""

from playwright.sync_api import expect

FLOW = """
    orders: {type: read, path: orders.csv}
    big: {type: where, input: orders, condition: amount > 100}
    ids: {type: select, input: big, columns: [id]}
    out: {type: write, input: ids, path: out.csv}
    parts: {type: route, input: orders, cases: [{port: low, when: amount < 5}, {port: high, when: amount > 5}]}
    low: {type: limit, input: parts.low, rows: 1}
    high: {type: limit, input: parts.high, rows: 1}
"""


def test_an_edit_is_tested_compared_and_traced(tab, user):
    user.upload("orders.csv", "id,amount\n1,100\n2,101\n")
    user.save(FLOW)
    tab.open("workflows/flow")
    tab.node("big").click()
    tab.press("Save as a test")
    tab.sees("The test big_rows is saved in flow.test.yaml")
    tab.node("parts").click()
    tab.press("Save this case as a test")
    tab.sees("The test parts_completeness is saved")
    user.save(FLOW.replace("amount > 100", "amount >= 100"))
    tab.open("workflows/flow")
    tab.tab("Tests")
    tab.sees("unexpected {id: 1, amount: 100}")
    expect(tab.page.locator(".findings .badge")).to_have_text(["Failed", "Passed"])
    tab.press("Versions")
    outputs = tab.page.get_by_label("Outputs")
    expect(outputs).to_contain_text('"amount":100')
    expect(outputs).to_contain_text("Proved the same low")
    tab.press("Cancel")
    tab.press("Dry run")
    tab.sees("out would write 2 rows to out.csv (replace).")
    tab.press("Done")
    assert not (user.files / "out.csv").exists()
    tab.node("ids").click()
    tab.tab("Lineage")
    tab.press("id")
    tab.sees("Rows decided by: orders.amount")
    expect(tab.page.locator('.node[data-path="value"] strong')).to_have_text(["orders", "big", "ids", "out"])
    tab.require_accessible()
    tab.open("lineage")
    expect(tab.page.get_by_role("row", name="out.csv")).to_contain_text("flow")
