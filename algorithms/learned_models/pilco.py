"""Probabilistic inference for learning control (Deisenroth and Rasmussen 2011)."""

from math import comb

import torch
from torch import Tensor

from ...registry import InputError
from ..core import ActorCritic, Batch, Count, Fraction, NonNegative, Run, minimise
from .coverage import covering, spread
from .gaussian_process import GaussianProcesses
from .moment_matching import Belief, KernelExpansion
from .rbf_policy import RBFPolicy
from .trials import Trials, TrialSettings

MOST_INPUTS = 12
MOST_BYTES = 1e9


class PILCO(ActorCritic):
    """Fit Gaussian processes to every real step, and climb the return that they predict."""

    class Settings(TrialSettings):
        gamma: Fraction = 1.0
        pseudo_inputs: Count = 25
        """The points that stand for the data in each Gaussian process."""
        basis: Count = 20
        """The policy's radial basis functions."""
        starts: Count = 24
        """The real first states from which the return is predicted."""
        start_width: NonNegative = 0.1
        """The deviation of the Gaussian round each, as a share of that of all first states."""
        evaluations: Count = 20
        """The most that L-BFGS may make in a round, of the likelihood and then of the return."""

    settings: Settings
    actor: RBFPolicy
    change: KernelExpansion
    """The model's posterior over Δ."""

    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run, settings)
        size, actions = run.obs_size, run.actions.size
        refuse_if_too_large(size, actions, settings)
        self.model = GaussianProcesses(size + actions, size, settings.pseudo_inputs)
        self.actor = RBFPolicy(run, settings.basis)
        self.experience = Trials(run, settings)

    def evaluate_policy(self, batch: Batch) -> None:
        """The model stands in for a critic: Δ = x' − x ~ GP(x, u)."""
        obs, action, next_obs = (x[0].double() for x in (batch.obs, batch.action, batch.next_obs))
        self.model.fit(torch.cat((obs, action), -1), next_obs - obs, self.settings.evaluations)
        self.change = self.model.posterior()

    def improve_policy(self, batch: Batch) -> None:
        settings, states = self.settings, batch.obs[0].double()
        # Away from its bumps the policy has no gradient, so it cannot follow the states far.
        if not self.run.clock.batches or (spread(states) > 2 * self.actor.unit).any():
            self.actor.lay_over(states)
        first = states[batch.time[0] == 0]
        means = covering(first, min(settings.starts, len(first)))
        variance = settings.start_width**2 * first.var(0, correction=0)
        start = Belief(means, variance.diag().expand(len(means), -1, -1))
        # The model knows little of what comes long after the longest real episode.
        horizon = min(settings.horizon, self.run.episode_limit, 2 * int(batch.time.max() + 1))
        weights = list(self.actor.parameters())
        minimise(lambda: -self.expected_return(start, horizon), weights, settings.evaluations)
        self.actor.settle()

    def predict(self, state: Belief, horizon: int) -> list[Belief]:
        """The joint Gaussian of (x, u, Δ) at each step."""
        policy, steps = self.actor.matched(), []
        eye = torch.eye(self.run.obs_size, dtype=torch.float64)
        add_change = torch.cat((eye, eye.new_zeros(self.run.actions.size, len(eye)), eye))
        for _ in range(horizon):
            inputs = state.joined(policy(state))
            steps.append(inputs.joined(self.change(inputs)))
            state = steps[-1].mapped(add_change)
        self.run.clock.model_calls += horizon * len(state.mean)
        return steps

    def expected_return(self, start: Belief, horizon: int) -> Tensor:
        """Σ γ^t E[r(x, u, x + Δ)], averaged over the starts."""
        steps = Belief(*map(torch.cat, zip(*self.predict(start, horizon), strict=True)))
        size = self.run.obs_size
        obs, action, change = steps.cubature()[None].tensor_split([size, -size], -1)
        judged = self.run.reward.judge(obs, action, obs + change)
        reward, discount = (x.mean(-1).view(horizon, -1) for x in (judged.reward, judged.discount))
        worth = torch.cat((torch.ones_like(discount[:1]), discount[:-1])).cumprod(0)
        return (worth * reward).sum(0).mean()


def refuse_if_too_large(size: int, actions: int, settings: PILCO.Settings) -> None:
    if size + actions > MOST_INPUTS:
        raise InputError(
            f"pilco takes at most {MOST_INPUTS} elements of observation and action together, and "
            f"this task has {size + actions}: its work grows with their fourth power"
        )
    # The gradient keeps a Q for each pair of outputs, at each step from each start.
    entries = (
        comb(size + 1, 2) * settings.pseudo_inputs**2 + comb(actions + 1, 2) * settings.basis**2
    )
    needed = 8 * entries * (settings.starts * settings.horizon + 4 * (size + actions) ** 2)
    if needed > MOST_BYTES:
        raise InputError(
            f"pilco would need {needed / 1e9:.1f} GB for one prediction, and takes at most "
            f"{MOST_BYTES / 1e9:.0f}: lower pseudo_inputs, basis, starts or horizon"
        )
