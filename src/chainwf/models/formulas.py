"""A small model as SQL."""

from collections.abc import Sequence

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.models.inputs import slot
from chainwf.models.model import Feature, Model
from chainwf.plan.schema import NUMBER

TIE = 1e-9
"""Of a tree's classes that are this close to the likeliest, the first is predicted."""
_MOST_TERMS = 120

Layer = dict[str, exp.Expr]


def is_small(model: Model) -> bool:
    """Beyond this, planning the SQL takes longer than a kernel takes to score a thousand rows."""
    if model.linear:
        return sum(len(row) for row in model.linear.weights if any(row)) <= _MOST_TERMS
    used = {branch.feature for branch in model.tree if branch.feature is not None}
    categories = sum(len(model.features[place].categories) for place in used)
    return bool(model.tree) and len(model.tree) * len(_scored(model)) + categories <= _MOST_TERMS


def layers(model: Model) -> tuple[list[Layer], exp.Expr, exp.Expr | None]:
    """Columns to add in turn to the model's inputs; then the prediction, as text for a class, and its probability."""
    prepared = {slot(f"{place} prepared"): _prepared(model, place) for place in range(len(model.features))}
    if model.linear:
        found = [_linear(model, output) for output in range(len(model.linear.weights))]
    else:
        found = [_reached(model, 0, 0, place) for place in _scored(model)]
    used = {name.name for score in found for name in score.find_all(exp.Identifier)}
    scores = {slot(f"{place} score"): score for place, score in enumerate(found)}
    steps = [{name: value for name, value in prepared.items() if name in used}, scores]
    each = trees.columns(scores)
    if model.target and not model.classes:
        return steps, each[0], None
    if len(each) < len(model.classes):
        each.append(trees.expression("1 - $first", first=each[0]))
    top = trees.column(slot("top score"))
    steps.append({top.name: trees.call("greatest", *each)})
    bar = trees.expression("$top - $tie", top=top, tie=trees.literal(TIE)) if model.tree else top
    labels = map(trees.literal, model.classes or range(len(each)))
    best = trees.case(
        (trees.expression("$x >= $bar", x=x, bar=bar), label) for x, label in zip(each, labels, strict=True)
    )
    if not model.target:
        return steps, best, None
    chosen = top if model.target.positive is None else each[model.target.positive]
    if model.tree:
        return steps, best, trees.expression("least(greatest($x, 0), 1)", x=chosen)
    above, *below = (trees.expression("exp($x - $top)", x=x, top=top) for x in (chosen, *each))
    return steps, best, trees.expression("$above / $below", above=above, below=_sum(below))


def _scored(model: Model) -> range:
    """Of two classes, the second's probability follows from the first's."""
    return range(1 if len(model.classes) == 2 else len(model.classes))


def _prepared(model: Model, place: int) -> exp.Expr:
    """A number, or a category's place. NULL if it is missing or unseen."""
    feature = model.features[place]
    value = trees.column(slot(feature.name))
    if not feature.is_number:
        tests = (trees.expression("$x = $y", x=value, y=trees.literal(name)) for name in feature.categories)
        return trees.case((test, trees.literal(number)) for number, test in enumerate(tests))
    if model.tree:
        return value
    parts = {"mean": trees.literal(feature.mean), "spread": trees.literal(feature.spread)}
    return trees.expression("coalesce(($x - $mean) / $spread, 0)", x=value, **parts)


def _linear(model: Model, output: int) -> exp.Expr:
    assert model.linear
    weights, terms = iter(model.linear.weights[output]), [trees.literal(model.linear.intercepts[output])]
    for place, feature in enumerate(model.features):
        own = [next(weights) for _ in range(feature.width)]
        if any(own):
            terms.append(_term(feature, trees.column(slot(f"{place} prepared")), own))
    return _sum(terms)


def _term(feature: Feature, value: exp.Expr, weights: list[float]) -> exp.Expr:
    if feature.is_number:
        return trees.expression("$weight * $x", weight=trees.literal(weights[0]), x=value)
    usual = sum(weight * share for weight, share in zip(weights, feature.shares, strict=True))
    tests = (trees.expression("$x = $n", x=value, n=trees.literal(number)) for number in range(len(weights)))
    return trees.case(zip(tests, (trees.literal(w - usual) for w in weights), strict=True), trees.literal(0.0))


def _reached(model: Model, node: int, parent: int, wanted: int) -> exp.Expr:
    """A class's probability below a node. A row without the value goes down every branch, in part."""
    branch = model.tree[node]
    if branch.feature is None:
        weights = branch.weights if any(branch.weights) else model.tree[parent].weights
        return trees.literal(weights[wanted] / sum(weights))
    terms, children = [], model.children(branch)
    total = sum(sum(model.tree[child].weights) for child in children)
    for number, child in enumerate(children):
        template = "$x = $y" if branch.threshold is None else "$x > $y" if number else "$x <= $y"
        bound = trees.literal(number if branch.threshold is None else branch.threshold)
        test = trees.expression(template, x=trees.column(slot(f"{branch.feature} prepared")), y=bound)
        share = trees.call("coalesce", trees.cast(test, NUMBER), trees.literal(sum(model.tree[child].weights) / total))
        terms.append(exp.Mul(this=share, expression=trees.grouped(_reached(model, child, node, wanted))))
    return _sum(terms)


def _sum(terms: Sequence[exp.Expr]) -> exp.Expr:
    """Balanced, so that it nests shallowly."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return exp.Add(this=_sum(terms[:half]), expression=trees.grouped(_sum(terms[half:])))
