import math

import numpy as np
import pytest

from rlatlas.algorithms.core.clock import Clock
from rlatlas.benchmarks import bench, get_task
from rlatlas.benchmarks.parity import race
from rlatlas.benchmarks.parity.zoo import pairs

PAIRS = {f"{pair.algorithm} {pair.task}": pair for pair in pairs()}


@pytest.mark.parametrize("name", PAIRS)
def test_each_of_the_zoos_settings_runs_to_an_exact_budget(name, tmp_path):
    pair, short = PAIRS[name], {"steps": 101, "episodes": 1, "seeds": 1, "first_seed": 1000}
    runs = bench(out=tmp_path, algorithms=[pair.rival], tasks=[pair.task], **short)
    assert (runs.reason[0], runs.steps[0]) == ("", 101)


def test_seeds_share_the_time_to_their_first_success_and_looking_is_free(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(race.time, "process_time", lambda: now[0])
    judge, clock = race.Judge(5, seeds=2, patience=math.inf), Clock(10_000, takes_steps=True)

    def after(steps, scores):
        def look():
            now[0] += 100
            return np.array(scores)

        now[0], clock.steps = now[0] + 2, steps
        return judge.goes_on(clock, look)

    assert after(1000, [5, 0]) and after(1050, [9, 9]) and not after(1100, [0, 6])
    assert judge.reached.tolist() == [[1, 1000], [3, 1100]]


def test_both_sides_finish_at_the_first_look_if_the_goal_is_low(monkeypatch):
    monkeypatch.setitem(race.GOALS, "CartPole-v1", 1)
    task = get_task("CartPole-v1")
    for run, who in (race.ours, "a2c"), (race.theirs, PAIRS["a2c CartPole-v1"]):
        seconds, steps = run(who, task, [1000, 1001], math.inf).T
        assert np.isfinite(seconds).all() and (abs(steps - 1050) <= 50).all()
