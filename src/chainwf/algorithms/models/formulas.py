"""A small model as SQL."""

from collections.abc import Sequence

from sqlglot import exp

from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.model import Feature, Model
from chainwf.core.plan.schema import NUMBER
from chainwf.core.sql import trees

TIE = 1e-9
"""Of a tree's classes that are this close to the likeliest, the first is predicted."""
_MAX_TERMS = 56

Layer = dict[str, exp.Expr]


def is_small(model: Model) -> bool:
    """A term takes a quarter of a millisecond to plan, so beyond this a thousand rows would take over 20."""
    if model.linear:
        return sum(len(row) for row in model.linear.weights if any(row)) + len(model.features) <= _MAX_TERMS
    used = {branch.feature for branch in model.tree if branch.feature is not None}
    categories = sum(1 + len(model.features[place].categories) for place in used)
    return bool(model.tree) and len(model.tree) * len(_scored(model)) + categories <= _MAX_TERMS


def layers(model: Model, inputs: Layer) -> tuple[list[Layer], exp.Expr, exp.Expr | None]:
    """Two sets of columns, the second made from the first; then the prediction, as text for a class, and its chance."""
    if model.linear:
        found = [_linear(model, output) for output in range(len(model.linear.weights))]
    else:
        found = [_reached(model, 0, 0, place) for place in _scored(model)]
    used = {name.name for score in found for name in score.find_all(exp.Identifier)}
    prepared = {
        _name(place): _prepared(feature, inputs[slot(feature.name)], bool(model.linear))
        for place, feature in enumerate(model.features)
        if _name(place) in used
    }
    scores = {f"__chainwf_s{place}": score for place, score in enumerate(found)}
    return [prepared, scores], *_prediction(model, trees.columns(scores))


def _prediction(model: Model, scores: list[exp.Expr]) -> tuple[exp.Expr, exp.Expr | None]:
    if model.target and not model.classes:
        return scores[0], None
    if len(scores) < len(model.classes):
        scores.append(trees.expression("1 - $first", first=scores[0]))
    top = trees.call("greatest", *scores)
    bar = trees.expression("$top - $tie", top=top, tie=_number(TIE)) if model.tree else top
    labels = map(trees.literal, model.classes or range(len(scores)))
    best = trees.case(zip((trees.expression("$x >= $bar", x=x, bar=bar) for x in scores), labels, strict=True))
    if not model.target:
        return best, None
    chosen = top if model.target.positive is None else scores[model.target.positive]
    if model.tree:
        return best, trees.expression("least(greatest($x, 0), 1)", x=chosen)
    above, *below = (trees.expression("exp($x - $top)", x=x, top=top) for x in (chosen, *scores))
    return best, trees.expression("$above / $below", above=above, below=_sum(below))


def _scored(model: Model) -> range:
    """Of two classes, the second's probability follows from the first's."""
    return range(1 if len(model.classes) == 2 else len(model.classes))


def _name(place: int) -> str:
    return f"__chainwf_x{place}"


def _number(value: float) -> exp.Expr:
    """With an exponent it is a DOUBLE, and plans faster than a cast."""
    return trees.grouped(exp.Literal.number(repr(value) if "e" in repr(value) else f"{value!r}e0"))


def _prepared(feature: Feature, value: exp.Expr, centred: bool) -> exp.Expr:
    """A number, or a category's place, which is NULL if it is missing or unseen."""
    if not feature.is_number:
        return _picked(value, [(trees.literal(name), trees.literal(n)) for n, name in enumerate(feature.categories)])
    return trees.expression("coalesce($x - $mean, 0)", x=value, mean=_number(feature.mean)) if centred else value


def _picked(value: exp.Expr, pairs: list[tuple[exp.Expr, exp.Expr]], otherwise: exp.Expr | None = None) -> exp.Expr:
    return exp.Case(this=value.copy(), ifs=[exp.If(this=when, true=then) for when, then in pairs], default=otherwise)


def _linear(model: Model, output: int) -> exp.Expr:
    assert model.linear
    weights, terms = iter(model.linear.weights[output]), [_number(model.linear.intercepts[output])]
    for place, feature in enumerate(model.features):
        own = [next(weights) for _ in range(feature.width)]
        if any(own):
            terms.append(_term(feature, trees.column(_name(place)), own))
    return _sum(terms)


def _term(feature: Feature, value: exp.Expr, weights: list[float]) -> exp.Expr:
    if feature.is_number:
        return trees.expression("$weight * $x", weight=_number(weights[0] / feature.spread), x=value)
    usual = sum(weight * share for weight, share in zip(weights, feature.shares, strict=True))
    return _picked(value, [(trees.literal(n), _number(w - usual)) for n, w in enumerate(weights)], _number(0.0))


def _reached(model: Model, node: int, parent: int, wanted: int) -> exp.Expr:
    """A class's probability below a node. A row without the value goes down every branch, in part."""
    branch = model.tree[node]
    if branch.feature is None:
        weights = branch.weights if any(branch.weights) else model.tree[parent].weights
        return _number(weights[wanted] / sum(weights))
    terms, children, bound = [], model.children(branch), model.bound(branch)
    total = sum(sum(model.tree[child].weights) for child in children)
    for number, child in enumerate(children):
        template = "$x = $y" if bound is None else "$x > $y" if number else "$x <= $y"
        value = trees.literal(number) if bound is None else _number(bound)
        test = trees.expression(template, x=trees.column(_name(branch.feature)), y=value)
        share = trees.call("coalesce", trees.cast(test, NUMBER), _number(sum(model.tree[child].weights) / total))
        terms.append(exp.Mul(this=share, expression=trees.grouped(_reached(model, child, node, wanted))))
    return _sum(terms)


def _sum(terms: Sequence[exp.Expr]) -> exp.Expr:
    """Balanced, so that it nests shallowly."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return exp.Add(this=_sum(terms[:half]), expression=trees.grouped(_sum(terms[half:])))
