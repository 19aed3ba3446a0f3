"""Our own components, by the section of the reference and the module that has each."""

from functools import cache

SECTIONS = {
    "Data in and out": {
        "io.read": "read",
        "io.values": "values",
        "io.write": "write",
        "io.chart": "chart",
        "io.notify": "notify",
    },
    "Tables": {
        "tables.columns": "select drop rename derive case_when replace bin fill_missing",
        "tables.rows": "where drop_missing distinct sort limit route",
        "tables.hashes": "sample split mask",
        "tables.summaries": "group_by pivot unpivot profile",
        "tables.joins": "join union",
        "tables.lookup": "lookup",
        "tables.expect": "expect",
        "tables.tally": "tally",
        "tables.sql": "sql",
        "tables.python": "python",
    },
    "Text": {"texts.parse": "parse", "texts.visitors": "user_agent geoip"},
    "Control": {
        "control.branches": "switch and or",
        "control.calls": "call foreach",
        "control.placeholder": "placeholder",
    },
    "Learning": {
        "ml.trainers": "c45 boosted_trees logistic_regression linear_regression kmeans",
        "ml.predictions": "predict evaluate",
        "ml.model_files": "save_model load_model",
        "ml.discovery": "dbscan outliers association_rules",
        "ml.domains": "domain_features",
    },
    "Events and time": {
        "events.visits": "sessions retention",
        "events.funnel": "funnel",
        "events.series": "forecast anomalies",
    },
    "Graphs": {
        "graph.algorithms": """relabel degree graph_stats pagerank connected_components clustering_coefficient
            communities shortest_paths closeness diameter"""
    },
    "Streams": {"streaming.window": "window", "streaming.merge": "merge"},
}


@cache
def table_functions() -> frozenset[str]:
    """The components that SQL can call."""
    listed = (
        names for title in ("Text", "Learning", "Events and time", "Graphs") for names in SECTIONS[title].values()
    )
    return frozenset(["read", *" ".join(listed).split()])
