"""With the general defaults, the median over seeds goes a share of the way to a reference."""

import tomllib
from pathlib import Path

import pytest

from rlatlas.algorithms.core.random import Random
from rlatlas.algorithms.core.scoring import score
from rlatlas.benchmarks import bench, get_task
from rlatlas.benchmarks.analysis.anchors import built_in_anchors
from support import ALGORITHMS, SEED

MARKS = tomllib.loads((Path(__file__).parent / "fixtures/marks.toml").read_text("utf-8"))


def share(task, returns):
    if task.dynamics and task.optimum:  # Beside a random policy's cost, any stable one would pass.
        return task.optimum / returns
    random = Random([SEED])
    at_random = score(
        task, lambda raw: task.actions.sample(random, raw.shape[1]), [SEED], 200, real=False
    ).returns[0]
    if task.name in ("CliffWalking-v1", "Taxi-v4"):  # Standing still beats a random policy.
        at_random = -task.limit
    return (returns - at_random) / (built_in_anchors()[task.name].high - at_random)


def test_every_algorithm_has_a_high_mark_and_a_second_one():
    assert set(MARKS) == set(ALGORITHMS)
    for name, marks in MARKS.items():
        first, second, *_ = (mark["share"] for mark in marks.values())
        assert first >= 0.8 and second >= 0.5, name


@pytest.mark.learning
@pytest.mark.parametrize(("name", "task"), [(name, task) for name in MARKS for task in MARKS[name]])
def test_it_learns(tmp_path, record_property, name, task):
    mark = {"seeds": 5, "first_seed": SEED, "workers": 1} | MARKS[name][task]
    needed = mark.pop("share")
    runs = bench(out=tmp_path, algorithms=[name], tasks=[task], **mark)
    assert runs.status.tolist() == ["ok"] * mark["seeds"]
    record_property("share", reached := float(share(get_task(task), runs["return"].median())))
    assert reached >= needed
