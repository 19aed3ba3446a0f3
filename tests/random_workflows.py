"""Seeded random workflows over three small files."""

import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet

import chainwf

WORDS = ["a", "b", "007", "é", "it's", None]


def write_files(folder, chance):
    """Halves add up exactly, so sums do not depend on the order of the rows."""

    def rows():
        return [
            {
                "i": chance.choice([None, *range(-2, 6)]),
                "x": chance.choice([None, 0.5, -1.5, 4.0]),
                "s": chance.choice(WORDS),
                "id": n,
            }
            for n in range(40)
        ]

    pyarrow.parquet.write_table(pa.Table.from_pylist(rows()), folder / "t.parquet")
    (folder / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows()))
    with (folder / "t.csv").open("w") as file:
        writer = csv.DictWriter(file, ["i", "x", "s", "id"])
        writer.writeheader()
        writer.writerows(rows())


class Maker:
    """Every table has at least one column of whole numbers (`i`), fractions (`x`) and text (`s`)."""

    def __init__(self, seed, folder):
        self.chance = random.Random(seed)
        self.builder = chainwf.Builder(f"random-{seed}")
        self.tables = {}
        self.sorted = set()
        self.count = 0
        write_files(folder, self.chance)
        for format in self.chance.sample(["parquet", "csv", "jsonl"], 2):
            self.add("read", {"i": "i", "x": "x", "s": "s", "id": "i"}, path=f"t.{format}")
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(self.chance.randint(4, 11)):
            self.source = self.chance.choice([*self.tables, *list(self.tables)[-2:] * 3])
            self.columns = self.tables[self.source]
            self.chance.choice(steps)()
        self.workflow = self.builder.build(folder)

    def add(self, type, kinds, ports=("",), in_order=False, **settings):
        self.count += 1
        name = f"n{self.count}"
        self.builder.node(name, type, **settings)
        for port in ports:
            self.tables[f"{name}.{port}".rstrip(".")] = kinds
            self.sorted |= {f"{name}.{port}".rstrip(".")} if in_order else set()
        return name

    def row_wise(self, type, kinds=None, **settings):
        return self.add(type, kinds or self.columns, in_order=self.source in self.sorted, input=self.source, **settings)

    def pick(self, kind=None, columns=None):
        return self.chance.choice([name for name, k in (columns or self.columns).items() if kind in (None, k)])

    def value(self, kind):
        i, x, s = map(self.pick, "ixs")
        return self.chance.choice(
            {
                "i": [
                    f"({i} + {self.pick('i')}) % 7",
                    f"length({s})",
                    f"coalesce({i}, 3)",
                    f"count(*) OVER (PARTITION BY {s})",
                ],
                "x": [f"{x} + {i}", f"-{x} + 0.5", f"if({i} > 1, {x}, NULL)"],
                "s": [f"upper({s})", f"{s} || {i}", f"left({s}, 1)"],
            }[kind]
        )

    def condition(self):
        i, x, s = map(self.pick, "ixs")
        return self.chance.choice(
            [f"{i} % 3 <> 1", f"{x} > -1 OR {s} IS NULL", f"{s} <> 'b'", f"{i} IN (0, 1, 2, 3, 5, 8)"]
        )

    def some(self):
        return list(dict.fromkeys([*map(self.pick, "ixs"), self.pick()]))

    def step_where(self):
        self.row_wise("where", condition=self.condition())

    def step_derive(self):
        old, kind = self.pick(), self.chance.choice("ixs")
        columns = {f"d{self.count}": self.value(kind), old: self.value(self.columns[old])}
        self.row_wise("derive", self.columns | {f"d{self.count}": kind}, columns=columns)

    def step_select(self):
        names = self.some()
        self.row_wise("select", {name: self.columns[name] for name in names}, columns=names)

    def step_rename(self):
        old, new = self.pick(), f"r{self.count}"
        self.row_wise("rename", {new if n == old else n: k for n, k in self.columns.items()}, columns={old: new})

    def step_clean(self):
        type, settings = self.chance.choice(
            [
                ("fill_missing", {"columns": {self.pick("i"): f"max({self.pick('i')})", self.pick("s"): "'none'"}}),
                ("drop_missing", {"columns": [self.pick()]}),
                ("replace", {"column": self.pick("s"), "values": {"a": "b", "007": None}}),
                ("distinct", {"columns": self.chance.choice([[], [self.pick()]])}),
                ("sample", {"fraction": 0.7, "seed": self.count}),
                ("write", {"path": f"out{self.count}.parquet"}),
            ]
        )
        self.row_wise(type, **settings)

    def step_bin(self):
        way = self.chance.choice([{"quantiles": 3}, {"edges": [0, 2], "labels": [1, 2, 3]}])
        self.row_wise(
            "bin", self.columns | {f"b{self.count}": "i"}, column=self.pick("x"), into=f"b{self.count}", **way
        )

    def step_ports(self):
        type, ports, settings = self.chance.choice(
            [
                ("route", ("p", "otherwise"), {"cases": [{"port": "p", "when": self.condition()}]}),
                ("split", ("train", "test"), {"fraction": 0.6, "seed": self.count, "keys": [self.pick()]}),
                ("expect", ("",), {"checks": {"c": self.condition()}, "on_bad_rows": "reject"}),
            ]
        )
        self.row_wise(type, ports=ports, **settings)

    def step_sort(self):
        by = [f"{name} {self.chance.choice(['asc', 'desc'])}" for name in self.some()[: self.chance.randint(1, 2)]]
        self.add("sort", self.columns, in_order=True, input=self.source, by=by)

    def step_limit(self):
        self.row_wise("limit", rows=self.chance.randint(5, 25)) if self.source in self.sorted else self.step_sort()

    def step_group(self):
        keys = self.some()[: self.chance.randint(0, 3)]
        functions = {"i": "sum", "x": "sum", "s": "first" if self.source in self.sorted else "min"}
        aggregates = {f"{kind}{self.count}": f"{functions[kind]}({self.pick(kind)})" for kind in "ixs"}
        kinds = {key: self.columns[key] for key in keys} | {name: name[0] for name in aggregates}
        self.add("group_by", kinds, input=self.source, keys=keys, aggregates=aggregates)

    def keyed(self):
        """A table with one row for each key, and that key with its counterpart here."""
        other = self.chance.choice(list(self.tables))
        key, extra = self.pick("i", self.tables[other]), f"j{self.count}"
        self.builder.node(
            name := f"keyed{self.count}", "group_by", input=other, keys=[key], aggregates={extra: "count(*)"}
        )
        return name, {self.pick("i"): key}, self.columns | {extra: "i"}

    def step_lookup(self):
        table, keys, kinds = self.keyed()
        self.row_wise("lookup", kinds, table=table, keys=keys)

    def step_join(self):
        table, keys, kinds = self.keyed()
        how = self.chance.choice(["inner", "left", "right", "full", "semi", "anti"])
        self.add(
            "join",
            self.columns if how in ("semi", "anti") else kinds,
            left=self.source,
            right=table,
            keys=keys,
            how=how,
        )

    def step_union(self):
        other = self.chance.choice(list(self.tables))
        self.add("union", self.columns | self.tables[other], inputs=[self.source, other])

    def step_sql(self):
        i = self.pick("i")
        self.add(
            "sql",
            self.columns,
            query=f"SELECT t.* FROM {self.source} t WHERE {i} >= (SELECT min({i}) FROM {self.source})",
        )

    def step_switch(self):
        gate = f"gate{self.count}"
        self.builder.node(gate, "switch", input=self.source, cases=[{"port": "big", "when": "count(*) > 20"}])
        self.builder.node(f"big{self.count}", "where", input=f"{gate}.big", condition=self.condition())
        self.add("or", self.columns, inputs=[f"big{self.count}", f"{gate}.otherwise"])
