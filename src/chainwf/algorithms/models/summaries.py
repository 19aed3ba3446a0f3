"""What people read of a model."""

import datetime
import math
import re
from collections.abc import Iterator

from chainwf.algorithms.models.model import Feature, Model, TreeBranch
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import to_sql

Row = tuple[object, ...]
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def summary(model: Model) -> Iterator[Row]:
    yield sum(branch.feature is None for branch in model.tree), len(model.tree)


def importance(model: Model) -> Iterator[Row]:
    total = sum(model.importance) or 1
    shares = ((feature.name, value / total) for feature, value in zip(model.features, model.importance, strict=True))
    yield from sorted(shares, key=lambda pair: -pair[1])


def trials(model: Model) -> Iterator[Row]:
    yield from ((*trial.settings.values(), trial.score, trial.is_best) for trial in model.trials or ())


def rules(model: Model) -> Iterator[Row]:
    """One for each leaf that training rows reached, the largest first. Conditions are SQL."""
    found = []
    waiting: list[tuple[TreeBranch, dict[object, str]]] = [(model.tree[0], {})]
    while waiting:
        branch, tests = waiting.pop()
        if branch.feature is not None:
            feature = model.features[branch.feature]
            for turn, child in enumerate(model.children(branch)):
                test = f"{_name(feature.name)} {outcome(feature, branch, turn)}"
                waiting.append((model.tree[child], tests | {(branch.feature, turn * feature.is_number): test}))
        elif rows := sum(branch.weights):
            most = max(branch.weights)
            label = model.classes[branch.weights.index(most)]
            found.append((" AND ".join(tests.values()) or "true", label, rows, rows - most, most / rows))
    yield from sorted(found, key=lambda rule: -rule[2])


def outcome(feature: Feature, branch: TreeBranch, turn: int) -> str:
    """The test for one of a node's children, without the column's name."""
    if branch.threshold is None:
        value = feature.categories[turn]
        return f"= {value if feature.holds == 'booleans' else to_sql(trees.literal(value))}"
    is_date = feature.holds == "dates"
    bound = f"'{_moment(branch.threshold)}'" if is_date else repr(branch.threshold).removesuffix(".0")
    return f"{'>' if turn else '<='} {bound}"


def coefficients(model: Model) -> Iterator[Row]:
    """In the columns' own units. With two classes, they are the log-odds of the positive one."""
    assert model.linear and model.target
    outputs = list(
        zip(list[str | None](model.classes) or [None], model.linear.weights, model.linear.intercepts, strict=True)
    )
    if (positive := model.target.positive) is not None:
        (label, ours, start), (_, theirs, other) = outputs[positive], outputs[1 - positive]
        outputs = [(label, [a - b for a, b in zip(ours, theirs, strict=True)], start - other)]
    for label, weights, intercept in outputs:
        terms = [(f, value, mean, w / f.spread) for (f, value, mean), w in zip(_columns(model), weights, strict=True)]
        yield label, "(intercept)", None, intercept - sum(mean * weight for _, _, mean, weight in terms)
        yield from ((label, feature.name, value, weight) for feature, value, _, weight in terms)


def centers(model: Model, names: list[str]) -> Iterator[Row]:
    """A number's mean, or the commonest category. A column that was left out has neither."""
    assert model.linear
    for cluster, center in enumerate(model.linear.weights):
        means: dict[str, list[tuple[float, str | None]]] = {feature.name: [] for feature in model.features}
        for (feature, value, mean), offset in zip(_columns(model), center, strict=True):
            means[feature.name].append((mean + offset * feature.spread, value))
        cells = {f.name: max(means[f.name])[0 if f.is_number else 1] for f in model.features}
        yield cluster, *map(cells.get, names)


def profile(model: Model) -> Iterator[Row]:
    """Each cluster's means, and how far each is from the mean of all, in standard deviations."""
    assert model.linear
    sizes, columns = model.linear.sizes, list(zip(*model.linear.weights, strict=True))
    for (feature, value, mean), offsets in zip(_columns(model), columns, strict=True):
        deviation = feature.deviation if value is None else math.sqrt(mean * (1 - mean))
        name = feature.name if value is None else f"{feature.name} = {value}"
        for cluster, (size, offset) in enumerate(zip(sizes, offsets, strict=True)):
            yield cluster, size, name, mean + offset * feature.spread, offset * feature.spread / (deviation or 1)


def _columns(model: Model) -> Iterator[tuple[Feature, str | None, float]]:
    """A linear model's columns, each with its category and its mean."""
    for feature in model.features:
        if feature.is_number:
            yield feature, None, feature.mean
        yield from ((feature, value, share) for value, share in zip(feature.categories, feature.shares, strict=True))


def _name(name: str) -> str:
    return name if re.fullmatch(r"[a-z]+(_[a-z0-9]+)+", name) else to_sql(trees.name(name))


def _moment(seconds: float) -> str:
    return (_EPOCH + datetime.timedelta(seconds=min(max(seconds, -6e10), 2.5e11))).isoformat(" ")
