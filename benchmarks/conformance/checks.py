"""Each check trains an algorithm briefly, and watches only from the outside."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...algorithms.core import ActorCritic, Batch, Dynamics, Task
from ...algorithms.core.spaces import Actions
from ...registry import Entry, load
from ..agents import implementation, make_agent
from ..experiment import Registered
from ..policies import Policy, load_policy
from ..running.training import Training, one_thread
from .direction import direction
from .outcomes import Nonconformity, require
from .probes import SEED, STEPS, finish, small, tasks_for, watched

Check = Callable[[Entry, Task], None]

UNSEEDED = (
    "one seed gave two results, so a random generator is unseeded: draw from run.random.fork(...), "
    "or, in a class that does not stack, from the global generators"
)
MIXED = (
    "a seed's weights depend on the others, so it mixes seeds: look for a mean, sum or max over "
    "the first axis, or drop stacks=True"
)
PAST_THE_END = (
    "it bootstraps past a termination: multiply the next value by batch.discount, which is 0 "
    "there, and not by gamma"
)
EARLY_END = (
    "it treats a time limit as a termination: batch.ended marks both, but only batch.discount "
    "says whether the next state has a value"
)
NOT_SAVED = "the stored policy acts differently: it is random, or uses more than its saved modules"
# A Gaussian of deviation 1 leaves the bounds a third of the time.
MOST_CLIPPED = 0.75


def checks_for(algorithm: str | Entry) -> dict[str, Callable[[], None]]:
    """The checks that its entry calls for, by name. Each raises `Nonconformity` if it fails."""
    entry = algorithm if isinstance(algorithm, Entry) else load().get(algorithm)
    tasks = tasks_for(entry)
    # Without bounds an algorithm runs the same code as with them; only its actions differ.
    return {
        f"{check.__name__}-{kind}": partial(check, entry, task)
        for kind, task in tasks.items()
        for check in _chosen(entry)
        if kind != "unbounded" or "bounded" not in tasks or check is action_bounds
    }


def _chosen(entry: Entry) -> Iterator[Check]:
    yield from (seeding, budget, action_bounds, save_and_load, access)
    if implementation(entry).stacks:
        yield stacking
    if set(entry.needs.access) == {"samples"} and entry.labels.model.value == "free":
        yield time_limits  # A model rightly learns from the observation at a termination.
    yield direction


def seeding(entry: Entry, task: Task) -> None:
    task, _ = watched(task)
    agent = small(entry, task)
    before, first = _weights(agent), _learnt(agent)
    require(agent.finite().all(), "its weights are not finite")
    require(first != before, "training changed no weight")
    require(first == _learnt(small(entry, task)), UNSEEDED)
    if "samples" in entry.needs.access:
        require(first != _learnt(small(entry, task, [SEED + 1])), "two seeds gave one result")


def stacking(entry: Entry, task: Task) -> None:
    task, _ = watched(task)
    alone, stack = small(entry, task), small(entry, task, range(SEED + 9, SEED - 1, -1))
    for weight in stack.weights().values():
        if weight.ndim > 1 and weight.is_floating_point():
            weight[0] = float("nan")
    require(_learnt(alone) == _learnt(stack, 9), MIXED)
    require(stack.finite().tolist() == [False] + [True] * 9, "one seed's NaN reached another")
    scores = [agent.score(2).returns[-1] for agent in (alone, stack)]
    require(scores[0] == scores[1], "a seed's score depends on the others")


def budget(entry: Entry, task: Task) -> None:
    """With the default settings, whose rollouts and episodes do not divide these budgets."""
    for given in 1, 101, 1031:
        probe, log = watched(task)
        agent = make_agent(entry, probe, [SEED], steps=given)
        _learnt(agent)
        clock = agent.run.clock
        steps = given if clock.takes_steps else 0
        require(len(log) == clock.steps == steps, f"it took {len(log)} steps, not {steps}")
        require(clock.left >= 0, f"it overspent by {-clock.left} model calls")
        require(agent.finite().all(), f"its weights are not finite after {given} steps")


def time_limits(entry: Entry, task: Task) -> None:
    def last_observation_matters(ending: str) -> bool:
        true, forged = (watched(task, ending, forged=forged)[0] for forged in (False, True))
        return _learnt(small(entry, true)) != _learnt(small(entry, forged))

    require(not last_observation_matters("terminated"), PAST_THE_END)
    if entry.facets.backup != "monte-carlo":
        require(last_observation_matters("truncated"), EARLY_END)


def action_bounds(entry: Entry, task: Task) -> None:
    """The task clips what it is sent, which would hide a policy that gives nonsense."""
    task, log = watched(task)
    agent, actions = small(entry, task), task.actions
    explore, beyond = agent.explore, []

    def watch(obs: Tensor) -> Any:
        chosen = explore(obs)
        action = (chosen.action if isinstance(chosen, Batch) else chosen).numpy()
        beyond.append(_outside(actions, action).mean())
        require(actions.limit is not None or not beyond[-1], _out_of_bounds(actions, action))
        return chosen

    agent.explore = watch
    finish(agent).forget()
    chosen = agent.act(task.observations.pack(_observations(task))[None])
    shaped = chosen.shape[2:] == actions.shape and chosen.dtype == actions.dtype
    require(shaped and np.isfinite(chosen).all(), f"its policy gave {chosen[0, 0]!r}")
    require(not _outside(actions, chosen).any(), _out_of_bounds(actions, chosen))
    require(
        np.mean(beyond or 0) < MOST_CLIPPED,
        "most of its exploring actions are out of bounds: −1 and 1 stand for the bounds",
    )
    agent.score(2)
    for action in log:
        require(actions.space.contains(action), f"it sent {action} to {actions.space}")


def _outside(actions: Actions, chosen: NDArray) -> NDArray[np.bool_]:
    if actions.limit is None:
        return (chosen < 0) | (chosen >= actions.size)
    return np.abs(chosen) > actions.limit.numpy()


def _out_of_bounds(actions: Actions, chosen: NDArray) -> str:
    allowed = f"an index from 0 to {actions.size - 1}" if actions.limit is None else "within ±1"
    return (
        f"it chose {chosen[_outside(actions, chosen)][:1]}, out of bounds: an action is {allowed}"
    )


def save_and_load(entry: Entry, task: Task) -> None:
    task, _ = watched(task)
    with one_thread():  # As in a run, whose last bits it must match.
        agent = small(entry, task)
        _learnt(agent)
    with tempfile.TemporaryDirectory() as out:
        training = Training(Registered(task, STEPS, 1, entry, agent.settings), [SEED])
        (file := Path(out, "run")).write_bytes(training.outcome()[SEED])
        loaded, live = load_policy(file), Policy(agent, task)
    agent.forget()
    for obs in _observations(task):
        require(np.array_equal(loaded(obs), live(obs)), NOT_SAVED)


def access(entry: Entry, task: Task) -> None:
    """Every model that the entry does not declare is offered, as a trap."""
    declared = set(entry.needs.access)
    traps: dict[str, Any] = {}
    if "tabular-model" not in declared:
        traps["mdp"] = _Trap("the transition table")
    if "post-decision-model" not in declared:
        traps["decisions"] = _Trap("the post-decision model")
    if not declared & {"reward", "differentiable-model", "continuous-time-model"}:
        traps["dynamics"] = _Trap("the dynamics")
    elif isinstance(task.dynamics, type) and "differentiable-model" not in declared:
        still: Any = type("Still", (task.dynamics,), {})
        traps["dynamics"], still.advance = still, _Trap("the model's step")
    try:
        _learnt(small(entry, replace(watched(task)[0], **traps)))
    except PermissionError as error:
        raise Nonconformity(str(error)) from error


class _Trap:
    constraints = staticmethod(Dynamics.constraints)  # The task itself looks for these.

    def __init__(self, what: str) -> None:
        self.what = what

    def __getattr__(self, *_: Any) -> NoReturn:
        raise Nonconformity(f"it reached {self.what}, which its entry does not declare")

    __call__ = __getattr__


def _weights(agent: ActorCritic, index: int = 0) -> dict[str, bytes]:
    own = index if agent.stacks else ...
    return {name: x[own].numpy().tobytes() for name, x in agent.weights().items()}


def _learnt(agent: ActorCritic, index: int = 0) -> dict[str, bytes]:
    return _weights(finish(agent), index)


def _observations(task: Task) -> list[Any]:
    task.observations.space.seed(SEED)
    return [task.observations.space.sample() for _ in range(20)]
