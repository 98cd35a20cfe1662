"""Regulation under a limit on the speed, which the task states and never enforces."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...algorithms.core import Task, Vector
from .control import DISCOUNT, HORIZON, LQ2, regulator

SPEED_LIMIT = 0.5
# The pendulum's pull, and the price of its squared torque.
GRAVITY, EFFORT = 3.0, 0.02


class CLQ2(LQ2):
    """LQ2 with |x₂| ≤ 0.5, from starts so far away that its own optimum would reach 0.99."""

    start = (-2.0, -SPEED_LIMIT), (2.0, SPEED_LIMIT)
    # Wide enough for a method that ignores the limit to find its own optimum.
    region = (-2.2, -1.1), (2.2, 1.1)

    @staticmethod
    def constraints(state: Vector) -> Vector:
        return state[1] - SPEED_LIMIT, -state[1] - SPEED_LIMIT


class CPendulum(CLQ2):
    """An inverted pendulum under the same limit: its torque must also balance 3 sin x₁."""

    @staticmethod
    def advance(state: Vector, action: Vector) -> Vector:
        angle, speed = state
        push = action[0] + GRAVITY * torch.sin(angle)
        return angle + 0.1 * speed + 0.005 * push, speed + 0.1 * push

    @staticmethod
    def reward(state: Vector, action: Vector, next_state: Vector) -> Tensor:
        return -(state[0] ** 2 + state[1] ** 2 + EFFORT * action[0] ** 2)


def clq2() -> Task:
    return _limited("clq2", CLQ2, 8.0, gravity=0.0, effort=0.1)


def cpendulum() -> Task:
    return _limited("cpendulum", CPendulum, 16.0, GRAVITY, EFFORT)


def _limited(name: str, dynamics: type[CLQ2], bound: float, gravity: float, effort: float) -> Task:
    def costs(starts: NDArray) -> NDArray:
        # A start and its mirror image cost the same, so one programme serves both.
        return np.array([least_cost(max((x, v), (-x, -v)), gravity, effort) for x, v in starts])

    return regulator(name, dynamics, bound, 5, costs)


@cache
def least_cost(
    start: tuple[float, float], gravity: float, effort: float, steps: int = HORIZON
) -> float:
    """The least cost within the limit. In terms of the speeds, it is least squares in a box.

    Without gravity that is a quadratic programme. With it, Gauss-Newton solves a few in turn, and
    finds the global optimum: the cost is convex while effort · gravity · |u| < 1, and |u| ≤ 13.
    """
    from scipy.optimize import lsq_linear  # Slow to import, and only these tasks need it.

    # Each row is one step's quantity, as a linear function of the start and the later speeds.
    first_position, speed = np.split(np.eye(steps + 2), [1])
    position = (first_position + 0.1 * (speed.cumsum(0) - (speed + speed[0]) / 2))[:-1]
    push = np.diff(speed, axis=0) / 0.1
    weight = np.outer([1, 1, effort], DISCOUNT ** np.arange(steps)).ravel() ** 0.5

    plan = np.append(start, np.zeros(steps))
    while True:
        angle = position @ plan
        terms = weight * np.hstack((angle, plan[1:-1], push @ plan - gravity * np.sin(angle)))
        action = push - gravity * np.cos(angle)[:, None] * position
        slopes = weight[:, None] * np.vstack((position, speed[:-1], action))[:, 2:]
        fit = lsq_linear(slopes, slopes @ plan[2:] - terms, (-SPEED_LIMIT, SPEED_LIMIT), "bvls")
        if terms @ terms - 2 * fit.cost < 1e-8:
            return float(terms @ terms)
        plan[2:] = fit.x


TASKS: dict[str, Callable[[], Task]] = {"clq2": clq2, "cpendulum": cpendulum}
