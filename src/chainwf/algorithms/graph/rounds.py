"""What a kernel and its SQL must agree on, to give the same answer."""

import itertools
import random
from collections.abc import Iterable, Sequence

RANK_TOLERANCE = 1e-9
"""PageRank has converged once all ranks together change by less."""
VOTE_DIGITS = 9
"""Sums of weights differ in their last bits with the order of adding, which must not break a tie."""
FAR_ENDS = 8
"""A sampled diameter also searches backwards from this many of the farthest vertices that it found."""


def rounds(count: int | None) -> Iterable[int]:
    return itertools.count() if count is None else range(count)


def origins(size: int, samples: int | None, seed: int) -> Sequence[int]:
    return (
        range(size) if samples is None or samples >= size else sorted(random.Random(seed).sample(range(size), samples))
    )
