import datetime
import json

import pytest

SALES = [
    {"day": "2026-01-01", "city": "Oslo", "kind": "a", "n": 1},
    {"day": "2026-01-01", "city": "Rome", "kind": "a", "n": 5},
    {"day": "2026-01-02", "city": "Oslo", "kind": "b", "n": 2},
    {"day": "2026-01-03", "city": None, "kind": "b", "n": 4},
]
TYPED = "SELECT day::DATE AS day, city, kind, n FROM sales"


def flow(query=TYPED, **chart):
    nodes = {"sales": {"type": "values", "rows": SALES}, "rows": {"type": "sql", "query": query}}
    nodes["out"] = {"type": "chart", "input": "rows", **chart}
    return json.dumps({"dashboard": {"filters": ["city", "day"], "refresh": "30s"}, "nodes": nodes})


def ran(user, text):
    user.ok("PUT", "/workflows/flow", content=text)
    return user.wait(user.submit(), "succeeded")["id"]


@pytest.fixture
def draw(user):
    return lambda *query, **chart: user.look(f"/runs/{ran(user, flow(*query, **chart))}/charts")["pictures"][0]


def named(picture):
    labels = picture["x"]["categories"]
    return {one["name"]: [(labels[int(x)], y) for x, y in one["points"]] for one in picture["series"]}


def test_bars_combine_rows_and_say_how(draw):
    largest_first = draw(kind="bar", x="CITY", y="n")
    assert (named(largest_first), largest_first["measure"]) == (
        {"n": [("Rome", 5), ("(NULL)", 4), ("Oslo", 3)]},
        "sum of n",
    )
    in_order = draw(f"{TYPED} WHERE city IS NOT NULL ORDER BY n", kind="bar", x="city", value="n", series="kind")
    assert (named(in_order), in_order["measure"]) == ({"a": [("Oslo", 1), ("Rome", 5)], "b": [("Oslo", 2)]}, "n")
    assert named(draw(kind="pie", series="kind")) == {"rows": [("a", 2), ("b", 2)]}


def test_lines_heatmaps_and_numbers(draw):
    first = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC).timestamp() * 1000
    assert draw(kind="line", x="day", y="n", aggregate="mean")["series"][0]["points"] == [
        [first + 86_400_000 * day, mean] for day, mean in enumerate((3, 2, 4))
    ]
    cells = draw(kind="heatmap", x="kind", y="city", value="n")
    assert (cells["y"]["categories"], cells["series"][0]["points"]) == (
        ["Oslo", "Rome", "(NULL)"],
        [[0, 0, 1], [1, 0, 2], [0, 1, 5], [1, 2, 4]],
    )
    assert draw(kind="number", value="n")["table"]["rows"] == [["12"]]
    assert draw("SELECT 'fine' AS t", kind="number", value="t")["table"]["rows"] == [["fine"]]


def test_a_million_rows_are_reduced_and_each_cut_is_told(draw):
    many = "SELECT i, i % 1000 AS k, 'c' || i % 1000 AS c, if(i = 777777, 1e9, i % 7) AS v FROM range(1000000) t(i)"
    line = draw(many, kind="line", x="i", y="v")
    assert [777_777, 1e9] in line["series"][0]["points"]
    pie = draw(many, kind="pie", x="c")
    assert named(pie)["rows"][-1] == ("(989 others)", 989_000)
    histogram = draw(many, kind="bar", x="k")
    assert {count for _, count in named(histogram)["rows"]} == {20_000}
    others = [
        draw(many, kind="scatter", x="i", y="v"),
        draw(many, kind="bar", x="c"),
        draw(many, kind="heatmap", x="c", y="k"),
        draw(many, kind="table"),
    ]
    for picture in (line, histogram, *others):
        assert picture["notes"] and not picture["error"] and len(json.dumps(picture)) < 150_000


@pytest.mark.parametrize("kind", ["line", "bar", "pie", "scatter", "heatmap"])
def test_no_rows_and_values_that_are_not_finite(draw, kind):
    assert draw(f"{TYPED} WHERE false", kind=kind, x="day", y="n")["error"] is None
    odd = draw(
        "SELECT unnest([1, 'nan'::DOUBLE, NULL, 2]) AS x, unnest([1, 2, 3, 'inf'::DOUBLE]) AS y",
        kind=kind,
        x="x",
        y="y",
    )
    assert odd["error"] is None and odd["series"][0]["points"]


def test_a_dashboard_shows_the_latest_success_through_filters(user):
    ran(user, flow(kind="number", value="n"))
    user.run("out: {type: read, path: gone.csv}")

    def total(**filters):
        return user.look("/workflows/flow/dashboard", filters=json.dumps(filters))["pictures"][0]["table"]["rows"][0][0]

    board = user.look("/workflows/flow/dashboard")
    assert (board["refresh"], board["filters"][0]["values"], board["filters"][1]["high"]) == (
        30,
        ["Oslo", "Rome", None],
        "2026-01-03",
    )
    assert total(city={"values": ["Oslo", None, "'; --"]}) == "7"
    assert total(day={"low": "2026-01-02", "high": "2026-01-02"}) == "2"
    assert "filters" in user.refused(422, "GET", "/workflows/flow/dashboard?filters=[")


@pytest.mark.parametrize(
    ("chart", "cause"),
    [
        ({"kind": "bar"}, "needs the setting 'x'"),
        ({"kind": "bar", "x": "citty"}, "no column 'citty'"),
        ({"kind": "line", "x": "day", "y": "city"}, "'city' holds text, not numbers"),
        ({"kind": "number", "x": "day"}, "no use for 'x'"),
    ],
)
def test_check_finds_what_cannot_be_drawn(project, chart, cause):
    project.put("flow.yaml", flow(**chart))
    assert cause in project.cli("check", "flow.yaml").stderr


def test_a_network_lists_its_vertices_and_weighs_its_edges(draw):
    picture = draw("SELECT city AS source, kind AS target, n FROM sales", kind="network", value="n")
    names = picture["x"]["categories"]
    edges = [(names[a], names[b], n) for a, b, n in (map(int, point) for point in picture["series"][0]["points"])]
    assert edges == [("Rome", "a", 5), ("Oslo", "b", 2), ("Oslo", "a", 1)]


def test_a_map_adds_up_each_place_and_counts_the_rows_with_none(draw):
    rows = "FROM (VALUES (29, 41, 'a', 1), (29, 41, 'a', 2), (33, 40, 'b', 5), (200, 0, 'c', 7)) t(x, y, city, n)"
    picture = draw(f"SELECT *, current_date AS day {rows}", kind="map", x="x", y="y", series="city", value="n")
    assert {one["name"]: one["points"] for one in picture["series"]} == {"a": [[29, 41, 3]], "b": [[33, 40, 5]]}
    assert picture["notes"] == ["left out: 1 row with no longitude and latitude"]


def test_a_map_with_slices_divides_each_place(draw):
    rows = (
        "SELECT * FROM (VALUES (29, 41, 'a', 1), (29, 41, 'a', 2), (29, 41, 'b', 4), (33, 40, 'b', 5)) t(x, y, kind, n)"
    )
    picture = draw(
        f"SELECT *, 'Oslo' AS city, current_date AS day FROM ({rows})",
        kind="map",
        x="x",
        y="y",
        slices="kind",
        value="n",
    )
    kinds = picture["slices"]["categories"]
    assert [[(x, y, n, kinds[int(kind)]) for x, y, n, kind in one["points"]] for one in picture["series"]] == [
        [(33, 40, 5, "b")],
        [(29, 41, 4, "b"), (29, 41, 3, "a")],
    ]
    assert len(set(picture["colours"])) == 2


def test_large_ranges_have_their_own_labels_and_a_repeated_hour_its_own_point(user, draw):
    ranges = draw("SELECT 1000000000 + n AS id FROM range(1001) t(n)", kind="bar", x="id")
    assert ranges["x"]["categories"][:2] == ["1000000000", "1000000020"]
    hours = "SELECT TIMESTAMPTZ '2026-10-24 23:00:00Z' + to_hours(n) AS t, n FROM range(4) r(n)"
    text = json.dumps({"timezone": "Europe/Berlin"} | json.loads(flow(hours, kind="line", x="t", y="n")))
    (line,) = user.look(f"/runs/{ran(user, text)}/charts")["pictures"]
    assert [(x // 3_600_000 % 24, y) for x, y in line["series"][0]["points"]] == [(1, 0), (2, 1), (2, 2), (3, 3)]


def test_funnels_keep_their_order_and_cohorts_are_in_percent(draw):
    steps = "FROM (VALUES (1, 'seen', 4), (2, 'paid', 4), (3, 'kept', 1)) t(place, step, count) ORDER BY place"
    assert named(draw(steps, kind="funnel")) == {"count": [("seen", 4), ("paid", 4), ("kept", 1)]}
    shares = "FROM (VALUES (DATE '2026-01-01', 0, 1.0), (DATE '2026-01-01', 1, 0.25)) t(cohort, period, share)"
    cohorts = draw(shares, kind="cohort")
    assert cohorts["in_percent"] and cohorts["series"][0]["points"] == [[0, 0, 1], [1, 0, 0.25]]


def test_a_line_has_its_band_and_its_marks(draw):
    rows = "FROM (VALUES (1, 5, 4, 6, false), (2, 9, 3, 7, true), (3, 5, NULL, NULL, NULL)) t(x, y, a, b, odd)"
    (line,) = draw(rows, kind="line", x="x", y="y", low="a", high="b", marks="odd")["series"]
    assert (line["points"], line["band"], line["marks"]) == ([[1, 5], [2, 9], [3, 5]], [[1, 4, 6], [2, 3, 7]], [2])
