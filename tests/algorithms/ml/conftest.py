import pyarrow as pa
import pytest

import chainwf


@pytest.fixture
def learn(project):
    """Trains `m` on `rows`, predicts `p` and evaluates `e` on `test`, and gives the shown results as lists."""

    def learn(type, rows, test=None, show=("p",), predict=None, **settings):
        builder = chainwf.Builder("test")
        inputs = {"rows": rows, "test": rows if test is None else test}
        for name in inputs:
            builder.node(name, "values", rows=[{"replaced": True}])
        builder.node("m", type, input="rows", **settings)
        for name, applying, own in (("p", "predict", predict or {}), ("e", "evaluate", {})):
            if any(shown.partition(".")[0] == name for shown in show):
                builder.node(name, applying, input="test", model="m", **own)
        tables = {name: pa.table(table) for name, table in inputs.items()}
        found = chainwf.run(builder.build(project.folder), show=show, inputs=tables, engine=project.engine)
        return [found[name].to_pylist() for name in show]

    return learn
