"""The tasks that come with rlatlas, by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...algorithms.core import Task
from . import classic_control as classic
from . import constrained, continuous_time, inventory, pictures
from .control import lq2, nl2
from .counterexamples import fork, two_circles
from .maze import maze
from .outside import from_id

# The version of every built-in task. Raising it parts new results from the published ones, so it
# goes up when a task's behaviour changes, and not when its code does.
REVISION = "1"

_MODELLED: dict[str, dict[str, Any]] = {
    "CartPole-v1": {"dynamics": classic.CartPole, "steps": 100_000},
    "Pendulum-v1": {"dynamics": classic.Pendulum, "steps": 20_000},
    "Acrobot-v1": {"dynamics": classic.Acrobot, "steps": 100_000},
    "MountainCar-v0": {"dynamics": classic.MountainCar, "steps": 200_000},
    "MountainCarContinuous-v0": {"dynamics": classic.MountainCarContinuous, "steps": 50_000},
    "FrozenLake-v1": {"steps": 100_000},
    "FrozenLake8x8-v1": {"steps": 300_000},
    "CliffWalking-v1": {"steps": 20_000, "limit": 200},
    "CliffWalkingSlippery-v1": {"steps": 100_000},
    "Taxi-v4": {"steps": 200_000},
}
BUILT_IN: dict[str, Callable[[], Task]] = {
    **{name: partial(from_id, name, {}, simulated=True, **own) for name, own in _MODELLED.items()},
    "maze": maze,
    "fork": fork,
    "two-circles": two_circles,
    "lq2": lq2,
    "nl2": nl2,
    **constrained.TASKS,
    **continuous_time.TASKS,
    **inventory.TASKS,
    **pictures.TASKS,
}
