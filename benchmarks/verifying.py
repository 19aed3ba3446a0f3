"""How long `verify`, `diff` and `lineage` take for 200 nodes, and `verify` for a formula that it cannot settle."""

import json
import subprocess

from measuring import CHAINWF, WORK, Targets, compare, environment, generate

import chainwf

FOLDER = WORK / "verifying"
EDITS = {"same": ("c20 > 40 ", "c20 >= 41 "), "differs": ("c39 > 78 ", "c39 >= 78 ")}


def large() -> chainwf.Workflow:
    """Forty rounds of a derive, a filter, a route, a union and a check."""
    builder, last = chainwf.Builder("large").node("rows", "read", path="rows.parquet"), "rows"
    for n in range(40):
        cases = [{"port": "high", "when": f"c{n} > {10 * n + 9}"}, {"port": "low", "when": f"c{n} <= {10 * n + 9}"}]
        builder.node(f"derive{n}", "derive", input=last, columns={f"c{n}": f"a + {n}"})
        builder.node(f"where{n}", "where", input=f"derive{n}", condition=f"c{n} > {2 * n} AND kind <> 'k{n}'")
        builder.node(f"route{n}", "route", input=f"where{n}", cases=cases)
        builder.node(f"union{n}", "union", inputs=[f"route{n}.high", f"route{n}.low"])
        builder.node(last := f"expect{n}", "expect", input=f"union{n}", checks={"positive": f"c{n} > 0"})
    return builder.build()


def main() -> None:
    generate(FOLDER / "rows.parquet", "SELECT n AS a, n AS b, n AS c, 'k' || n AS kind FROM range(1000) t(n)")
    large().save(FOLDER / "large.yaml")
    hard = chainwf.Builder("hard").node("rows", "read", path="rows.parquet")
    hard.node("cubes", "where", input="rows", condition="a*a*a + b*b*b + c*c*c = 114").build().save(
        FOLDER / "hard.yaml"
    )
    for name, edit in EDITS.items():
        (FOLDER / f"{name}.yaml").write_text(large().text.replace(*edit))
    others = ["lineage large.yaml", *(f"diff large.yaml {name}.yaml" for name in EDITS)]
    names = ("check hard.yaml", "verify large.yaml", "verify hard.yaml", *others)
    commands = {name: [*CHAINWF, *name.split()] for name in names}
    figures, targets = compare(commands, FOLDER, 3), Targets()
    said = subprocess.check_output([*commands["verify hard.yaml"], "--format", "json"], cwd=FOLDER, env=environment())
    targets.at_most("seconds for 200 nodes", figures["verify large.yaml"].seconds, 3)
    targets.at_least(
        "hard formulas that end as unknown", [one["verdict"] for one in json.loads(said)].count("unknown"), 1
    )
    for name in others:
        targets.at_most(f"{name}, against verify", figures[name].seconds / figures["verify large.yaml"].seconds, 2)
    for name in EDITS:
        command = [*commands[f"diff large.yaml {name}.yaml"], "--format", "json"]
        (change,) = json.loads(subprocess.check_output(command, cwd=FOLDER, env=environment()))
        targets.at_least(f"outputs that are found to be '{name}'", change["change"] == name, 1)
    extra = figures["verify hard.yaml"].seconds - figures["check hard.yaml"].seconds
    targets.at_most("seconds beyond a check, with a limit of 2", extra, 2.5)
    targets.finish()


if __name__ == "__main__":
    main()
