"""A model as it is stored. A file may come from anywhere, so reading one checks all that scoring relies on."""

import json
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import BOOLEAN, INSTANT, NUMBER, TEXT, Column
from chainwf.core.plan.table import Signature

VERSION = 2
"""Version 1 lacks what was missing in training, the rows of boosted trees, and the trials of tuning."""
MAX_LEAVES = 64
"""In one tree of an ensemble, since each is a bit of a word when it is scored."""
NOISE = 1e-12
"""Sums of the same fractions in different orders are taken to differ by at most this share of themselves."""

Holds = Literal["numbers", "dates", "text", "booleans"]
TARGET_TYPES = r"VARCHAR|BOOLEAN|FLOAT|DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(\d+,\d+\)"
_TYPES = {"numbers": NUMBER, "dates": "TIMESTAMP", "text": TEXT, "booleans": BOOLEAN}

Weight = Annotated[float, Field(ge=0)]


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False, extra="forbid")


class Feature(_Part):
    """A number is used as (x - mean) / spread, where the spread is its `deviation` or 1.

    `shares` tell how common each category is. Dates that are `zoned` were instants, and others times on a clock.
    `missing` is the share of rows that had no value, and `others` of those whose category was too rare to be kept.
    """

    name: str
    holds: Holds
    zoned: bool = False
    mean: float = 0
    spread: float = Field(default=1, gt=0)
    deviation: float = Field(default=0, ge=0)
    categories: list[str] = []
    shares: list[float] = []
    missing: float | None = Field(default=None, ge=0, le=1)
    others: float | None = Field(default=None, ge=0, le=1)

    @property
    def is_number(self) -> bool:
        return self.holds in ("numbers", "dates")

    @property
    def width(self) -> int:
        """Its columns in a linear model."""
        return 1 if self.is_number else len(self.categories)

    @property
    def column(self) -> Column:
        return Column(self.name, INSTANT if self.zoned else _TYPES[self.holds])

    @property
    def most_noise(self) -> float:
        """Small enough that whole numbers, cents, times and the values of a narrow column all stay distinct."""
        return min(1e-3, 1e-9 * self.deviation) if self.holds == "numbers" else 0

    def bound(self, threshold: float) -> float:
        """The largest value that does not pass a threshold. Thresholds are often values that rows have."""
        return threshold + min(NOISE * abs(threshold), self.most_noise)


class Target(_Part):
    """With two classes, `positive` is the place of the one that `probability` is about."""

    name: str
    type: str = Field(pattern=f"^({TARGET_TYPES})$")
    classes: list[str] = []
    positive: Literal[0, 1] | None = None


class TreeBranch(_Part):
    """A node of a decision tree, with each class's weight.

    Its children stand together from `first` on: one for each category, or up to the threshold and above it.
    """

    weights: list[Weight]
    feature: int | None = Field(default=None, ge=0)
    threshold: float | None = None
    first: int = 0


class Linear(_Part):
    """One row for each output. For k-means the rows are the centres, and the highest score is the nearest."""

    weights: list[list[float]]
    intercepts: list[float]
    sizes: list[int] = []


class Booster(_Part):
    """A binary tree, each node before its children. `number` is a threshold, or if `left` is 0 a leaf's value."""

    output: int = Field(ge=0)
    feature: list[int]
    number: list[float]
    missing_left: list[bool]
    left: list[int]
    right: list[int]
    rows: list[Annotated[int, Field(gt=0)]] | None = None


class Ensemble(_Part):
    intercepts: list[float]
    trees: list[Booster]


class Trial(_Part):
    """Some settings, and their mean score over the folds."""

    settings: dict[str, bool | int | float]
    score: float | None = None
    is_best: bool


class Model(_Part):
    format: Literal["chainwf-model"] = "chainwf-model"
    version: int = VERSION
    kind: Literal["c45", "boosted_trees", "logistic_regression", "linear_regression", "kmeans"]
    rows: int
    notes: list[str]
    features: list[Feature]
    target: Target | None
    importance: list[float]
    tree: list[TreeBranch] = []
    linear: Linear | None = None
    ensemble: Ensemble | None = None
    trials: list[Trial] | None = None

    @property
    def classes(self) -> list[str]:
        return self.target.classes if self.target else []

    @property
    def signature(self) -> Signature:
        target = Column(self.target.name, self.target.type) if self.target else None
        features = tuple(feature.column for feature in self.features)
        if not target:
            return Signature(self.kind, "clustering", None, features, loaded=self)
        return Signature(self.kind, "classification" if self.classes else "regression", target, features, loaded=self)

    def children(self, branch: TreeBranch) -> range:
        if branch.feature is None:
            return range(0)
        feature = self.features[branch.feature]
        return range(branch.first, branch.first + (2 if feature.is_number else len(feature.categories)))

    def bound(self, branch: TreeBranch) -> float | None:
        if branch.feature is None or branch.threshold is None:
            return None
        return self.features[branch.feature].bound(branch.threshold)

    def text(self) -> str:
        return json.dumps(self.model_dump(exclude_none=True) | ({} if self.target else {"target": None}))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        outputs = len(self.classes) or (len(self.linear.weights) if self.linear and not self.target else 1)
        body = {"c45": self.tree, "boosted_trees": self.ensemble}.get(self.kind, self.linear)
        _require(bool(body) and sum(map(bool, (self.tree, self.linear, self.ensemble))) == 1, "its kind's parts")
        _require((self.target is None) == (self.kind == "kmeans") and outputs > 0, "its target")
        _require(not self.target or (self.target.positive is None) == (len(self.classes) != 2), "its classes")
        _require(len(self.importance) == len(self.features), "its features")
        _require(all(len(f.shares) == len(f.categories) for f in self.features), "its categories")
        if self.tree:
            self._check_tree()
        if self.linear:
            widths = [len(row) for row in self.linear.weights]
            _require(widths == [sum(f.width for f in self.features)] * outputs, "its weights")
            _require(len(self.linear.intercepts) == outputs, "its intercepts")
        if self.ensemble:
            self._check_ensemble(self.ensemble, outputs)
        return self

    def _check_tree(self) -> None:
        _require(all((b.feature or 0) < max(1, len(self.features)) for b in self.tree), "its tree's features")
        tests = [(b.threshold, self.features[b.feature]) for b in self.tree if b.feature is not None]
        _require(all((bound is not None) == f.is_number for bound, f in tests), "its tree's thresholds")
        _require(_is_tree(map(self.children, self.tree), len(self.tree)), "its tree's branches")
        _require(all(len(b.weights) == len(self.classes) for b in self.tree), "its tree's weights")
        _require(sum(self.tree[0].weights) > 0, "its tree's weights")

    def _check_ensemble(self, ensemble: Ensemble, outputs: int) -> None:
        _require(len(ensemble.intercepts) == outputs, "its intercepts")
        for tree in ensemble.trees:
            sizes = {len(values) for _, values in tree if isinstance(values, list)}
            pairs = (pair if pair[0] else () for pair in zip(tree.left, tree.right, strict=False))
            _require(len(sizes) == 1 and len(tree.left) < 2 * MAX_LEAVES and tree.output < outputs, "its trees")
            _require(_is_tree(pairs, len(tree.left)), "its trees' branches")
            _require(all(0 <= f < len(self.features) for f in tree.feature), "its trees' features")


def read_model(text: str | bytes) -> Model:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise NodeError(f"it is not JSON: {error}", "a model's file is written by 'save_model'") from None
    if not isinstance(found, dict) or found.get("format") != "chainwf-model":
        raise NodeError("it is not a chainwf model", "a model's file is written by 'save_model'")
    if found.get("version") not in (1, VERSION):
        raise NodeError(f"its format has version {found.get('version')!r}, not {VERSION}", "upgrade chainwf")
    try:
        return Model.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
        raise NodeError(f"the model is damaged: {cause}") from None


def _require(holds: bool, part: str) -> None:
    if not holds:
        raise ValueError(f"{part} do not fit the rest")


def _is_tree(children: Iterable[Iterable[int]], size: int) -> bool:
    edges = [(child, parent) for parent, some in enumerate(children) for child in some]
    return size > 0 and sorted(c for c, _ in edges) == list(range(1, size)) and all(c > p for c, p in edges)
