import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from rlatlas.benchmarks.analysis.welch import contrasts, holm, welch


@given(st.integers(2, 12), st.integers(2, 12), st.floats(0.01, 100), st.integers(1000, 2000))
def test_it_agrees_with_scipy(m, n, scale, seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(1, scale, m), random.normal(0, 1, n)
    theirs, ours = ttest_ind(first, second, equal_var=False), welch(first, second)
    assert (ours.p, ours.low, ours.high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )


@pytest.mark.parametrize(
    ("first", "second", "p"),
    [([5, 5], [5, 5], 1), ([5, 5], [4, 4], 0), ([5, 5], [5.00001] * 2, 1), ([9], [1, 1], 1)],
)
def test_groups_without_spread_differ_only_beyond_rounding(first, second, p):
    assert welch(first, second).p == p


def test_holm_multiplies_by_the_number_left_and_never_falls():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_verdict_needs_more_evidence_among_many():
    close, far, same = [3, 4, 5], [-30, -31, -32], [0, 1, 2]
    assert contrasts([({}, close, same)]).verdict.tolist() == ["above"]
    several = contrasts(({}, x, same) for x in (close, far, same, same))
    assert several.verdict.tolist() == ["level", "below", "level", "level"]
