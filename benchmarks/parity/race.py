"""How soon each library's best setting reaches a task's score.

Heats on tuning seeds choose each side's algorithm, and the final is on reported seeds.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...algorithms.core import Task
from ...algorithms.core.clock import Clock
from ...algorithms.core.scoring import score
from ...registry import load, misfit
from ..agents import implementation, make_agent
from ..outsiders import Budgeted, BudgetSpent
from ..tasks import get_task
from .zoo import Baseline, Pair, pairs

GOALS = {"CartPole-v1": 475, "Pendulum-v1": -200}
HEATS, FINAL = range(1000, 1010), range(10)
# Seeds that train one after another are too slow for a full heat.
SINGLE_HEATS = HEATS[:3]
EPISODES = 20
# A policy is looked at after this many steps, and then whenever they have grown by this factor.
FIRST_LOOK, GROWTH = 1000, 1.1


class Judge:
    """Notes the training time and the steps at which each of a stack's seeds first reaches a goal.

    The seeds share the time. Looking is not counted, and nor is any time after `patience`.
    """

    def __init__(self, goal: float, seeds: int, patience: float) -> None:
        self.goal, self.patience, self.due = goal, patience, FIRST_LOOK
        self.reached = np.full((seeds, 2), math.inf)
        self.start = time.process_time()

    def goes_on(self, clock: Clock, scores: Callable[[], NDArray]) -> bool:
        if clock.steps < self.due and clock.left > 0:
            return True
        now, self.due = time.process_time(), clock.steps * GROWTH
        seconds = (now - self.start) / len(self.reached)
        self.reached[np.isinf(self.reached[:, 0]) & (scores() >= self.goal)] = seconds, clock.steps
        self.start += time.process_time() - now
        return seconds < self.patience and bool(np.isinf(self.reached).any())


def ours(algorithm: str, task: Task, seeds: Sequence[int], patience: float) -> NDArray:
    """With its default settings and the task's budget."""
    judge = Judge(GOALS[task.name], len(seeds), patience)
    agent = make_agent(algorithm, task, seeds)
    for _ in agent.train():
        if not judge.goes_on(agent.run.clock, lambda: agent.score(EPISODES, real=False).returns):
            break
    return judge.reached


def theirs(pair: Pair, task: Task, seeds: Sequence[int], patience: float) -> NDArray:
    def alone(seed: int) -> NDArray:
        judge, clock = Judge(GOALS[task.name], 1, patience), Clock(pair.steps, takes_steps=True)
        agent = Baseline(**pair.rival.arguments)

        def scores() -> NDArray:
            def policy(raw: NDArray) -> NDArray:
                return task.actions.abstract(agent(raw[0]))[None]

            return score(task, policy, [seed], EPISODES, real=False).returns

        with ExitStack() as opened, suppress(BudgetSpent):
            env = Budgeted(task, clock, opened)
            agent.learn(env, pair.steps, seed, lambda *_: judge.goes_on(clock, scores))
        return judge.reached

    return np.concatenate([alone(seed) for seed in seeds])


def race() -> Iterator[dict[str, Any]]:
    """For each task, the medians of our best algorithm and then of theirs."""
    torch.set_num_threads(1)
    for name, goal in GOALS.items():
        task = get_task(name)
        stacking = {
            entry.id: partial(ours, entry.id, task)
            for entry in load()
            if entry.model == "free" and not misfit(entry, task.traits)
            if set(entry.needs.access) == {"samples"} and implementation(entry).stacks
        }
        zoo = {
            pair.rival.name: partial(theirs, pair, task) for pair in pairs() if pair.task == name
        }
        for entrants, heats in (stacking, HEATS), (zoo, SINGLE_HEATS):
            times: dict[str, float] = {}
            for algorithm, run in entrants.items():
                run(heats, 0)  # Imports and kernels are loaded outside the race.
                patience = min(times.values(), default=math.inf)
                times[algorithm] = float(np.median(run(heats, patience)[:, 0]))
            winner = min(times, key=times.__getitem__)
            final = entrants[winner](FINAL, math.inf)
            seconds, steps = np.median(final, 0).tolist()
            counts = {"seeds": len(FINAL), "reached": int(np.isfinite(final[:, 0]).sum())}
            medians = {"seconds": round(seconds, 4), "steps": steps}
            yield {"task": name, "goal": goal, "algorithm": winner, **counts, **medians}
