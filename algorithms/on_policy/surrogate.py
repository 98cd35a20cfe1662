"""What TRPO and PPO share: the surrogate objective of a rollout, and the critic behind it."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from ..core import (
    Activation,
    ActorCritic,
    Adam,
    Batch,
    Count,
    Fraction,
    Positive,
    Rollouts,
    RolloutSettings,
    Run,
    StateValue,
    StochasticActor,
    ValueSettings,
    lambda_advantage,
    standardise,
)


class SurrogateMethod(ActorCritic):
    """Improves on L(θ) = mean[π_θ(a|s) / π_old(a|s) · Â], which is exact only near π_old."""

    class Settings(ValueSettings, RolloutSettings):
        gae_lambda: Fraction = 0.95
        """λ of the advantage estimate: 0 trusts the critic, 1 the sampled return."""
        epochs: Count = 10
        """Passes of Adam over each rollout."""
        batch_size: Count = 256
        """Samples in each of Adam's steps."""
        initial_std: Positive = 1.0
        """The spread of a continuous action at the start, in half-ranges."""
        activation: Activation = "tanh"

    settings: Settings

    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run, settings)
        self.critic = StateValue(run, settings)
        self.critic_optimiser = Adam(run, settings, self.critic)
        self.actor = StochasticActor(run, settings, std=settings.initial_std)
        self.experience = Rollouts(run, settings)
        self.shuffle = run.random.fork("minibatches")

    def evaluate_policy(self, batch: Batch) -> Tensor | None:
        return mse_loss(self.critic(batch.obs), batch.returns, reduction="none")

    def prepare(self, rollout: Batch) -> Batch:
        """Fix π_old, Â and the critic's targets, once for the whole rollout."""
        rollout.advantage, rollout.returns = self.estimate(rollout)
        batch = rollout.flatten()
        batch.advantage = self.learning_signal(batch)
        self.critic.calibrate(batch.returns)
        with torch.no_grad():
            batch.old_log_prob = self.actor(batch.obs).log_prob(batch.action)
        return batch

    def estimate(self, rollout: Batch) -> tuple[Tensor, Tensor]:
        """Â, and the critic's targets."""
        return lambda_advantage(rollout, self.critic, self.settings.gae_lambda)

    def learning_signal(self, batch: Batch) -> Tensor:
        """What takes the place of Â in the surrogate."""
        return standardise(batch.advantage)

    def minibatches(self, batch: Batch) -> Iterator[Batch]:
        return batch.minibatches(self.settings.batch_size, self.settings.epochs, self.shuffle)
