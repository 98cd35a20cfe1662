"""Guided policy search, by importance sampling (Levine and Koltun 2013)."""

import copy
from functools import partial

import torch
from torch import Tensor

from ..core import (
    Activation,
    ActorCritic,
    Batch,
    Count,
    NetworkSettings,
    NonNegative,
    Run,
    StochasticActor,
    Widths,
    minimise,
)
from ..core.encoders import Encoder
from ..core.spaces import Observations
from .guides import LEAST_NOISE
from .paths import top
from .samples import Few, Samples, SampleSettings, log_prob, so_far


class GPS(ActorCritic):
    """Imitates guides from iLQR, then climbs an importance-sampled return on all paths so far.

    `actor` is the best policy yet, θ*, and `candidate` the one that challenges it.
    """

    class Settings(SampleSettings):
        hidden: Widths = (32, 32)
        """The widths of the hidden layers."""
        activation: Activation = "tanh"
        """What follows each hidden layer."""
        normalise: bool = True
        """Whether observations are standardised over the task's region."""
        pretraining: Count = 150
        """L-BFGS iterations on the likelihood of the guides' samples."""
        lbfgs_iterations: Count = 5
        """L-BFGS iterations on Φ in each round. Many more would fit the samples' luck."""
        active_samples: Few = 12
        """How many paths from each start Φ is maximised on: the best policy's weightiest."""
        regulariser: NonNegative = 0.1
        """w_r at first and at most, in deviations of the reward. It can fall to a hundredth."""

        @property
        def network(self) -> NetworkSettings:
            """A network's settings, without those of first-order steps."""
            return NetworkSettings(**self.model_dump(include={"hidden", "activation", "normalise"}))

        def encoder(self, observations: Observations, seeds: int) -> Encoder:
            return self.network.encoder(observations, seeds)

    settings: Settings

    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run, settings)
        self.actor = StochasticActor(run, settings.network)
        self.candidate = copy.deepcopy(self.actor)
        self.experience = samples = Samples(run, settings, self.candidate)
        self.regulariser = settings.regulariser
        self.converged = not samples.horizon  # The budget does not pay for paths of one step.

    def schedule(self, batch: Batch) -> None:
        """Algorithm 1. The batches are the guides' samples, the imitator's, and each round's."""
        seen = self.run.clock.batches
        if seen == 0:
            self.imitate(batch)
            return
        if seen > 1:
            self.evaluate(batch)
        self.converged = seen > self.settings.rounds
        if not self.converged:
            self.improve(batch)

    def imitate(self, batch: Batch) -> None:
        """Maximum likelihood on the guides' samples: least squares, then the noise that is left."""
        network = self.candidate.network
        obs, action = batch.obs[batch.reached][None], batch.action[batch.reached][None]

        def variance() -> Tensor:
            return (network(obs) - action).square().mean(1)

        minimise(lambda: variance().sum(), [network.weight], iterations=self.settings.pretraining)
        self.candidate.log_std.data = variance().detach().sqrt().clamp(min=LEAST_NOISE).log()
        self.actor.load_state_dict(self.candidate.state_dict())

    @torch.no_grad()
    def evaluate_policy(self, batch: Batch) -> None:
        """Keep the better policy. Success lets the next search stray further from the samples."""
        most = self.settings.regulariser
        if objective(self.candidate, batch, 0) > objective(self.actor, batch, 0):
            self.actor.load_state_dict(self.candidate.state_dict())
            self.regulariser = max(self.regulariser / 10, most / 100)
        else:
            self.candidate.load_state_dict(self.actor.state_dict())
            self.regulariser = min(self.regulariser * 10, most)

    def improve_policy(self, batch: Batch) -> None:
        """Only the mean moves: the noise stays as wide as the guides' samples were about it."""
        phi = partial(objective, self.candidate, self.active(batch), self.regulariser)
        weight = self.candidate.network.weight
        minimise(lambda: -phi(), [weight], iterations=self.settings.lbfgs_iterations)

    @torch.no_grad()
    def active(self, batch: Batch) -> Batch:
        """The paths that matter to the best policy, with rewards in units that give w_r a scale."""
        batch = copy.copy(batch)
        batch.share = log_weights(self.actor, batch).softmax(-1)
        centred = batch.discounted - (batch.share * batch.discounted).sum(-1, keepdim=True)
        deviation = (batch.share * centred.square()).sum(-1).sqrt().mean()
        batch.discounted = centred / (deviation + 1e-8)
        return top(batch, batch.share.sum(1), self.settings.active_samples)


def log_weights(policy: StochasticActor, paths: Batch) -> Tensor:
    """log π(path up to t) / q(path up to t), where q is the mixture of all the samplers."""
    return so_far(partial(log_prob, policy), paths) - paths.log_mixture


def objective(policy: StochasticActor, paths: Batch, regulariser: float) -> Tensor:
    """Φ = Σ_t [Σ_i w_it r_it / Z_t + w_r log Z_t], with Z_t = Σ_i w_it, as a mean over the starts.

    Each start has its own Z, or a policy would gain by being unlikely from the costly ones.
    """
    log_w = log_weights(policy, paths)
    expected = (log_w.softmax(-1) * paths.discounted).sum(-1)
    return (expected + regulariser * log_w.logsumexp(-1)).sum(1).mean()
