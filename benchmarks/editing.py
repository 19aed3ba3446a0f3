"""How long people wait in the editor, in a real Chromium. The page's own clock times it."""

import shutil
import statistics
import sys
from contextlib import closing
from pathlib import Path

from measuring import WORK, Targets, generate
from responsiveness import write_chain

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Tab, chromium
from sites import Site

FOLDER = WORK / "editing"
ROUNDS = 9
DATA = "SELECT n AS a, n / 7 AS b, md5(n::text) AS s FROM range(20000000) t(n)"
WATCH = """
addEventListener("keydown", () => { window.since = performance.now() }, true);
window.when = (selector, text) => new Promise((resolve, reject) => {
  setTimeout(reject, 20000, `${selector} never showed "${text}"`);
  const look = () => [...document.querySelectorAll(selector)].some((found) => found.textContent.includes(text))
    ? requestAnimationFrame(() => resolve((performance.now() - (window.since ?? 0)) / 1000))
    : setTimeout(look, 4);
  look();
});
"""


def seconds_until(tab: Tab, selector: str, text: str = "") -> float:
    """Since the last key was pressed, or else since the page was asked for."""
    return tab.page.evaluate("([selector, text]) => when(selector, text)", [selector, text])


def seconds_to_open(tab: Tab, name: str) -> float:
    tab.open(f"workflows/{name}")
    return seconds_until(tab, '.editor:has([data-checked="true"]) .react-flow__node')


def edits(tab: Tab, node: str, label: str, start: str, selector: str) -> float:
    """Each edit is one key, which makes a name that `selector` must then show."""
    tab.node(node).click()
    tab.field(label).fill(start)
    taken = []
    for count in range(1, ROUNDS + 1):
        tab.page.wait_for_timeout(1000)
        tab.field(label).press("q")
        taken.append(seconds_until(tab, selector, start + "q" * count))
    return statistics.median(taken)


def main() -> None:
    targets = Targets()
    generate(FOLDER / "data.csv", DATA)
    shutil.rmtree(FOLDER / "home", ignore_errors=True)
    (FOLDER / "home.log").unlink(missing_ok=True)
    with closing(Site(FOLDER / "home", "")) as site, chromium() as browser:
        site.serve()
        user = site.user()
        user.files.mkdir(parents=True)
        (user.files / "data.csv").hardlink_to(FOLDER / "data.csv")
        tab = Tab(browser, site.url, 1920, 1080).sign_in(user)
        tab.page.add_init_script(WATCH)
        for nodes, node in ((13, "n12"), (200, "n96")):
            print(f"{nodes} nodes over 20 million rows of CSV")
            write_chain(FOLDER / "chain.yaml", nodes)
            user.save((FOLDER / "chain.yaml").read_text(), f"chain{nodes}")
            opening = statistics.median(seconds_to_open(tab, f"chain{nodes}") for _ in range(ROUNDS))
            targets.at_most("seconds to open it, checked", opening, 2)
            preview = edits(tab, node, "Columns: name 1", "made", ".dock th")
            problem = edits(tab, node, "Columns: value 1", "zz", ".inspector .problem")
            targets.at_most("seconds from an edit to its problem", problem, 0.15)
            targets.at_most("seconds from an edit to its preview", preview, 0.6)
    targets.finish()


if __name__ == "__main__":
    main()
