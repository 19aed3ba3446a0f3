import pytest

import chainwf
from chainwf.algorithms.graph.kernels import part_files, workspace
from chainwf.algorithms.graph.kernels.arcs import Arcs


@pytest.fixture(params=["kernel", "disk", "sql", "spark"])
def form(request, monkeypatch):
    """On `disk`, kernels have tiny blocks and no room for any."""
    if request.param == "disk":
        monkeypatch.setattr(workspace, "BLOCK_EDGES", 300)
        monkeypatch.setattr(workspace, "_MOST_KEPT_BYTES", 0)
        monkeypatch.setattr(part_files, "_GROUP_ROWS", 100)
        monkeypatch.setattr(Arcs, "fits_whole", False)
        return "kernel"
    return request.param


@pytest.fixture
def engine(form):
    return "spark" if form == "spark" else "duckdb"


@pytest.fixture
def analyse(project, form):
    """Runs nodes over one edge list, and gives each node's rows."""

    def run(edges, shared, **nodes):
        builder = chainwf.Builder("graphs")
        inputs = {name: rows for name, rows in edges.items() if not isinstance(rows, dict)}
        for name, rows in edges.items():
            settings = {"rows": [{"replaced": True}]} if name in inputs else rows
            builder.node(name, "values" if name in inputs else "read", **settings)
        for name, settings in nodes.items():
            settings = {"input": "edges", "in_memory": form == "kernel"} | shared | settings
            builder.node(name, settings.pop("type", name), **settings)
        found = chainwf.run(builder.build(project.folder), inputs=inputs, engine=project.engine)
        return {name: [tuple(row.values()) for row in rows.to_pylist()] for name, rows in found.items()}

    return run
