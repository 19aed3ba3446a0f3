"""Whatever `stored/surface.txt` lists is a promise. Add to it, and never take from it."""

import inspect
from pathlib import Path

import typer

import chainwf
from chainwf.cli.app import application
from chainwf.components import registry
from chainwf.components.base import Component
from chainwf.components.reference import json_schema
from chainwf.engines.duckdb.macros import PUBLIC
from chainwf.service.http.app import routed

LISTED = Path(__file__).with_name("stored") / "surface.txt"


def commands(command, name):
    yield name, [flag for one in command.params for flag in (*one.opts, *one.secondary_opts) if flag.startswith("-")]
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def routes():
    document = routed().openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}", [one["name"] for one in operation.get("parameters", ())]
    for name, schema in document["components"]["schemas"].items():
        yield f"JSON {name}", schema.get("properties", ())


def settings():
    schema, common = json_schema(), Component.model_fields.keys()
    yield "workflow", schema["properties"]
    yield "node", common
    types = {registry.find(type).__name__: type for type in registry.names()}
    for name, definition in schema["$defs"].items():
        names = definition.get("anyOf", [definition])[0].get("properties", {}).keys()
        yield (f"node {types[name]}", names - common - {"type"}) if name in types else (f"setting {name}", names)


def surface():
    yield "python", chainwf.__all__
    for name in chainwf.__all__:
        if inspect.isfunction(function := getattr(chainwf, name)):
            yield f"python {name}", inspect.signature(function).parameters
    yield "sql", PUBLIC
    yield from (*commands(typer.main.get_command(application()), "chainwf"), *routes(), *settings())


def names_in(groups):
    return {(owner, name) for owner, names in groups for name in ("", *names)}


def test_the_public_names_are_those_that_are_listed():
    lines = (line.partition(" | ") for line in LISTED.read_text().splitlines())
    listed, present = names_in((owner, names.split()) for owner, _, names in lines), names_in(surface())
    assert not listed - present, "these were released, and must go on working"
    assert not present - listed, "list these, if they are to be kept for good"
