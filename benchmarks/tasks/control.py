"""Regulation tasks whose optimal cost is known exactly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from numba.extending import register_jitable
from numpy.typing import NDArray
from torch import Tensor

from ...algorithms.core import Dynamics, Task, Vector
from ...algorithms.core.spaces import Observations, actions_of

DISCOUNT = 0.95
# By now the optimal policy has under 1e-4 of its cost left to pay.
HORIZON = 50


class LQ2(Dynamics):
    """A double integrator with the cost x'x + 0.1 u²."""

    start = (-1.0, -1.0), (1.0, 1.0)
    # The optimal paths from the corners leave the box of starts.
    region = (-1.5, -1.5), (1.5, 1.5)

    @staticmethod
    def advance(state: Vector, action: Vector) -> Vector:
        (position, speed), (u,) = state, action
        return position + 0.1 * speed + 0.005 * u, speed + 0.1 * u

    @staticmethod
    def reward(state: Vector, action: Vector, next_state: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + 0.1 * action[0] ** 2)


class NL2(Dynamics):
    """Nonlinear and unstable, with a cost constructed so that V*(x) = x'x."""

    start = region = (-1.5, -1.5), (1.5, 1.5)

    @staticmethod
    def advance(state: Vector, action: Vector) -> Vector:
        f1, f2 = _drift(state)
        return f1, f2 + action[0]

    @staticmethod
    def reward(state: Vector, action: Vector, next_state: Vector) -> Tensor:
        f1, f2 = _drift(state)
        state_cost = state[0] ** 2 + state[1] ** 2 - 0.95 * f1**2 - 0.095 / 1.05 * f2**2
        return -(state_cost + 0.1 * action[0] ** 2)


@register_jitable
def _drift(state: Vector) -> Vector:
    return 0.5 * state[1], 1.2 * torch.sin(2 * state[0]) + 1.2 * state[1]


def lq2() -> Task:
    from scipy.linalg import solve_discrete_are  # Slow to import, and only this task needs it.

    # Discounting is the same as shrinking the plant by √γ.
    a, b = (DISCOUNT**0.5 * np.array(m) for m in ([[1, 0.1], [0, 1]], [[0.005], [0.1]]))
    cost = solve_discrete_are(a, b, np.eye(2), np.array([[0.1]]))
    return regulator("lq2", LQ2, 8.0, 21, partial(quadratic, cost))


def nl2() -> Task:
    return regulator("nl2", NL2, 4.0, 21, partial(quadratic, np.eye(2)))


def quadratic(matrix: NDArray, starts: NDArray) -> NDArray:
    return np.einsum("ni,ij,nj->n", starts, matrix, starts)


def regulator(
    name: str,
    dynamics: type[Dynamics],
    bound: float,
    points: int,
    cost: Callable[[NDArray], NDArray],
    **details: Any,
) -> Task:
    """Scored from a grid with `points` on each axis. `cost` gives the least cost from each.

    `bound` never binds at the optimum. `details` are other fields of the `Task`.
    """
    axes = np.linspace(*dynamics.start, points).T
    starts = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))
    usual = {"limit": HORIZON, "discount": DISCOUNT, "steps": 10_000, "model_calls": 400_000}
    return Task(
        name=name,
        observations=Observations(Box(-np.inf, np.inf, (len(axes),))),
        actions=actions_of(Box(-bound, bound, (1,))),
        dynamics=dynamics,
        simulated=True,
        starts=starts,
        optimum=-float(cost(starts).mean()),
        **usual | details,
    )
