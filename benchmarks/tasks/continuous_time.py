"""Plants in continuous time whose optimal controller is known exactly.

The score is minus the undiscounted integral of the running cost, from a grid of starts. The
optimum is that of a controller that acts at every instant and for ever. Holding each action for a
step adds under 1% to its cost, and stopping after 200 steps saves less than that adds, so a
policy can come near the optimum but cannot beat it. No bound or wall binds on an optimal path.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...algorithms.core import Task, Vector
from ...algorithms.core.plant import Plant
from .control import quadratic, regulator

HORIZON = 200
WALL = 4.0


class DoubleIntegrator(Plant):
    """A mass pushed along a line."""

    time_step, wall = 0.05, WALL
    start = (-1.0, -1.0), (1.0, 1.0)
    # The optimal paths from the corners leave the box of starts.
    region = (-1.5, -1.5), (1.5, 1.5)

    @staticmethod
    def flow(state: Vector, action: Vector) -> Vector:
        return state[1], action[0]

    @staticmethod
    def reward_rate(state: Vector, action: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + action[0] ** 2)


class F16(Plant):
    """An aircraft's short-period motion (Stevens and Lewis 2003), which is stable but slow."""

    time_step, wall = 0.15, WALL
    start = region = (-1.0, -1.0, -1.0), (1.0, 1.0, 1.0)

    @staticmethod
    def flow(state: Vector, action: Vector) -> Vector:
        attack, pitch_rate, elevator = state
        return (
            -1.01887 * attack + 0.90506 * pitch_rate - 0.00215 * elevator,
            0.82225 * attack - 1.07741 * pitch_rate - 0.17555 * elevator,
            action[0] - elevator,
        )

    @staticmethod
    def reward_rate(state: Vector, action: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + state[2] ** 2 + action[0] ** 2)


class VamvoudakisLewis(Plant):
    """Vamvoudakis and Lewis 2010. Unstable, with the optimal control −(cos 2x₁ + 2) x₂."""

    time_step, wall = 0.025, WALL
    start = region = (-1.0, -1.0), (1.0, 1.0)

    @staticmethod
    def flow(state: Vector, action: Vector) -> Vector:
        x1, x2 = state
        gain = torch.cos(2 * x1) + 2
        return x2 - x1, -0.5 * (x1 + x2 * (1 - gain**2)) + gain * action[0]

    @staticmethod
    def reward_rate(state: Vector, action: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + action[0] ** 2)


class Quartic(Plant):
    """Vrabie and Lewis 2009. No quadratic fits its value; the control is −sin x₁ (x₂ + 2x₂³)."""

    time_step, wall = 0.05, WALL
    start = (-1.0, -1.0), (1.0, 1.0)
    region = (-1.5, -1.0), (1.5, 1.0)

    @staticmethod
    def flow(state: Vector, action: Vector) -> Vector:
        x1, x2 = state
        gain, cubic = torch.sin(x1), x2 + 2 * x2**3
        return cubic - x1, 0.5 * (cubic * gain**2 - x1 - x2) + gain * action[0]

    @staticmethod
    def reward_rate(state: Vector, action: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + 2 * (state[1] ** 2) ** 2 + action[0] ** 2)


def _riccati_cost(plant: type[Plant], starts: NDArray) -> NDArray:
    """x'Px, for a linear plant with the running cost x'x + u²."""
    from scipy.linalg import solve_continuous_are  # Slow to import.

    size = starts.shape[1]
    *state, action = np.eye(size + 1)
    a, b = np.hsplit(np.array(plant.flow(tuple(state), (action,))), [size])
    return quadratic(solve_continuous_are(a, b, np.eye(size), np.eye(1)), starts)


TASKS: dict[str, Callable[[], Task]] = {
    name: partial(regulator, name, *details, limit=HORIZON, discount=None)
    for name, *details in (
        ("ct-di", DoubleIntegrator, 8.0, 11, partial(_riccati_cost, DoubleIntegrator)),
        ("ct-f16", F16, 3.0, 5, partial(_riccati_cost, F16)),
        ("ct-vl", VamvoudakisLewis, 6.0, 11, lambda x: x**2 @ [0.5, 1]),
        ("ct-q4", Quartic, 6.0, 11, lambda x: x**2 @ [0.5, 1] + x[:, 1] ** 4),
    )
}
