"""Whether two groups of runs differ: Welch's test, with Holm's correction for making several."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
# Exact methods give every seed one score, whose last digits differ between processors.
ROUNDING = 1e-4


class Difference(NamedTuple):
    """Of the first mean less the second, with its 95% interval and two-sided p-value."""

    first: float
    second: float
    difference: float
    low: float
    high: float
    p: float


def welch(first: ArrayLike, second: ArrayLike) -> Difference:
    groups = [np.asarray(group, float) for group in (first, second)]
    x, y = (float(group.mean()) for group in groups)
    gap = x - y
    if min(map(len, groups)) < 2:
        return Difference(x, y, gap, math.nan, math.nan, 1.0)
    variances = [group.var(ddof=1) / len(group) for group in groups]
    error, margin, p = math.sqrt(sum(variances)), 0.0, 0.0
    if error:
        shares = (v / sum(variances) for v in variances)
        freedom = 1 / sum(s**2 / (len(group) - 1) for s, group in zip(shares, groups, strict=True))
        margin, p = error * stdtrit(freedom, 1 - LEVEL / 2), 2 * stdtr(freedom, -abs(gap) / error)
    same = math.isclose(x, y, rel_tol=ROUNDING)
    return Difference(x, y, gap, gap - margin, gap + margin, 1.0 if same else p)


def holm(p: NDArray) -> NDArray:
    """The p-values, raised so that LEVEL bounds the chance of any false finding among them."""
    order, raised = np.argsort(p), np.empty(len(p))
    raised[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return raised.clip(max=1)


def contrasts(cases: Iterable[tuple[dict[str, Any], ArrayLike, ArrayLike]]) -> pd.DataFrame:
    """A row for each case: its names, its `Difference`, and a `verdict` on the first group."""
    rows = [names | welch(first, second)._asdict() for names, first, second in cases]
    table = pd.DataFrame(rows, columns=list(rows[0] if rows else Difference._fields))
    table["p"] = holm(table.p.to_numpy(float))
    sides = np.where(table.difference > 0, "above", "below")
    return table.assign(verdict=np.where(table.p < LEVEL, sides, "level"))
