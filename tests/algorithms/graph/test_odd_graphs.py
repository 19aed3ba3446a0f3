import pyarrow as pa
import pytest
from harness import tuples

import chainwf

ALL = ["degree", "pagerank", "connected_components", "clustering_coefficient", "communities", "closeness"]


@pytest.fixture(params=["kernel", "sql"])
def form(request):
    return request.param


def edges(*rows):
    return {"edges": pa.table(list(map(list, zip(*rows, strict=True))), ["source", "target", "weight"][: len(rows[0])])}


def test_an_empty_graph_gives_no_rows(analyse):
    empty = {"edges": edges((1, 2))["edges"].slice(0, 0)}
    found = analyse(empty, {}, diameter={}, graph_stats={}, **{name: {} for name in ALL})
    assert found == {
        "diameter": [(None, True)],
        "graph_stats": [(0, 0, None, None, None)],
        **{name: [] for name in ALL},
    }


def test_a_graph_of_one_loop(analyse):
    found = analyse(edges(("a", "a")), {}, **{name: {} for name in ALL})
    assert [found[name][0][1:] for name in ALL] == [(1, 1, 2), (1.0,), ("a",), (0, 0.0), ("a",), (0.0,)]


def test_edges_with_a_null_end_are_left_out_with_a_warning(project, form):
    text = f"""
        edges: {{type: values, rows: [{{source: 1, target: 2}}, {{source: 3, target: null}}]}}
        out: {{type: graph_stats, input: edges, in_memory: {form == "kernel"}}}
    """
    found = project.run(text)
    assert tuples(found["out"].to_pylist())[0][:2] == (2, 1)
    assert [warning.message for warning in found.warnings] == ["left out 1 edge with a NULL end"]


@pytest.mark.parametrize("weight", [-1.0, None, float("nan")])
def test_an_unusable_weight_names_its_edge(analyse, weight):
    with pytest.raises(chainwf.RunError, match="on 1 edge, such as .* from b to c"):
        analyse(edges(("a", "b", 1.0), ("b", "c", weight)), {"weight": "weight"}, pagerank={})


def test_a_weight_of_zero_is_still_an_edge(analyse):
    found = analyse(edges((1, 2, 0.0), (2, 3, 2.0)), {"weight": "weight"}, shortest_paths={"start": 1})
    assert sorted(found["shortest_paths"]) == [(1, 0.0), (2, 0.0), (3, 2.0)]


@pytest.mark.parametrize("start", ["9", "1.4", "it's"])
def test_an_unknown_start_is_refused(analyse, start):
    with pytest.raises(chainwf.RunError, match="the graph has no vertex"):
        analyse(edges((1, 2)), {}, shortest_paths={"start": start})


@pytest.mark.slow
def test_a_hub_does_not_blow_up_triangle_counting(analyse):
    """Its neighbours make twenty billion pairs."""
    star = edges(*((0, n) for n in range(1, 200_001)), (1, 2))
    assert sum(row[1] for row in analyse(star, {}, clustering_coefficient={})["clustering_coefficient"]) == 3


def test_a_long_chain_is_one_component(analyse):
    chain = edges(*((n * 7919 % 5003, (n + 1) * 7919 % 5003) for n in range(5000)))
    assert {row[1] for row in analyse(chain, {}, connected_components={})["connected_components"]} == {0}


@pytest.mark.parametrize("form", ["kernel"])
@pytest.mark.slow
def test_the_graph_is_built_once_and_its_size_picks_the_form(project):
    project.put("edges.csv", "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(900_000)))
    project.write("""
        edges: {type: read, path: edges.csv}
        ranks: {type: pagerank, input: edges}
        parts: {type: connected_components, input: edges}
    """)
    roomy, tight = (project.cli("explain", "flow.yaml", "--memory", size).stdout for size in ("1GB", "5MB"))
    assert roomy.count("builds the graph") == 1
    assert "ranks: pagerank, in memory: a kernel needs" in roomy
    assert "ranks: pagerank, by SQL: a kernel needs" in tight
