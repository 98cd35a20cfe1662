"""Policies. Each can `explore`, as in training, and `exploit`, as in scoring."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from . import kernels
from .distributions import Categorical, Gaussian
from .networks import MLP, NetworkSettings
from .run import Run
from .settings import Fraction, Rate, Settings
from .table import Table


def inside(action: Tensor, limit: Tensor | None) -> Tensor:
    """An action that is not squashed, cut to `run.actions.limit`."""
    return action if limit is None else action.clamp(-limit, limit)


class EpsilonSettings(Settings):
    epsilon_start: Fraction = 1.0
    """The chance of a random action at the start."""
    epsilon_end: Fraction = 0.05
    """The chance of a random action once it has fallen."""
    epsilon_decay: Rate = 0.1
    """The share of the budget over which it falls, linearly."""


class Greedy(nn.Module):
    """The implicit actor of a value-based method: greedy in Q, and ε-greedy while learning."""

    def __init__(self, run: Run, settings: EpsilonSettings, critic: nn.Module) -> None:
        super().__init__()
        self.critic, self.settings = critic, settings
        self.clock, self.random = run.clock, run.random.fork("actor")

    @property
    def epsilon(self) -> float:
        start, end = self.settings.epsilon_start, self.settings.epsilon_end
        return self.clock.ramp(start, end, self.settings.epsilon_decay)

    def explore(self, obs: Tensor) -> Tensor:
        values = self.critic(obs)
        uniform = self.random.uniform(*values.shape[1:-1], 2)
        return kernels.epsilon_greedy(values, uniform, self.epsilon)

    def exploit(self, obs: Tensor) -> Tensor:
        return self.critic(obs).argmax(-1)


class ActionTable(Table):
    """One action for each state."""

    def __init__(self, run: Run) -> None:
        super().__init__(run, dtype=torch.int64)

    explore = exploit = Table.forward


class StochasticActor(nn.Module):
    """π(·|s): a softmax, or a Gaussian whose spread is learnt but the same in every state."""

    def __init__(self, run: Run, settings: NetworkSettings, *, std: float = 1.0) -> None:
        super().__init__()
        # Small outputs make the first policy nearly the same everywhere, and undecided.
        self.network = MLP(
            run, settings, run.obs_size, run.actions.size, output_scale=0.01, sees=True
        )
        self.random = run.random.fork("actor")
        self.limit = run.actions.limit
        log_std = nn.Parameter(torch.full((len(run.seeds), run.actions.size), math.log(std)))
        self.log_std = None if run.actions.kind == "discrete" else log_std

    def forward(self, obs: Tensor) -> Any:
        output = self.network(obs)
        if self.log_std is None:
            return Categorical(output)
        log_std = self.log_std.view(len(obs), *[1] * (obs.ndim - 2), -1)
        return Gaussian(output, log_std.expand_as(output))

    def explore(self, obs: Tensor) -> Tensor:
        return self(obs).sample(self.random)

    def exploit(self, obs: Tensor) -> Tensor:
        return inside(self(obs).mode, self.limit)


class DeterministicActor(MLP):
    """m(s), squashed if the actions have bounds. Exploration noise is the algorithm's to add."""

    def __init__(self, run: Run, settings: NetworkSettings) -> None:
        super().__init__(
            run, settings, run.obs_size, run.actions.size, output_scale=0.01, sees=True
        )
        self.bounded = run.actions.kind == "bounded"

    def forward(self, *inputs: Tensor) -> Tensor:
        output = super().forward(*inputs)
        return output.tanh() if self.bounded else output

    explore = exploit = forward


class SquashedGaussianActor(nn.Module):
    """tanh of a Gaussian. Calling it draws a differentiable action, with its log-density."""

    def __init__(self, run: Run, settings: NetworkSettings) -> None:
        super().__init__()
        self.size, self.random = run.actions.size, run.random.fork("actor")
        self.network = MLP(run, settings, run.obs_size, 2 * self.size, sees=True)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        noise = self.random.normal(*obs.shape[1:-1], self.size)
        return kernels.squashed_gaussian(self.network(obs), noise)

    def explore(self, obs: Tensor) -> Tensor:
        return self(obs)[0]

    def exploit(self, obs: Tensor) -> Tensor:
        return self.network(obs)[..., : self.size].tanh()
