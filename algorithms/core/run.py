"""An algorithm's only window on the world."""

from collections.abc import Collection, Sequence
from functools import cached_property

from .clock import Clock
from .collector import Collector
from .environments import Environments, environments
from .known_models import KnownConstraints, KnownDynamics, KnownReward
from .known_plant import KnownPlant
from .known_table import KnownTable
from .post_decision import KnownDecisions
from .random import Random
from .scoring import Forget, Policy, Scores, score
from .settings import Settings
from .task import Task


class Run:
    """A stack of seeds on a task: sizes, random streams, the clock, and the declared access.

    Nothing touches the task until it is used, so a saved policy is rebuilt from its spaces alone.
    """

    def __init__(
        self,
        task: Task,
        seeds: Sequence[int],
        settings: Settings,
        *,
        access: Collection[str],
        budget: int,
    ) -> None:
        self._task, self._access, self._gamma = task, access, settings.gamma
        self._scale: float = getattr(settings, "reward_scale", 1.0)
        self._opened: list[Environments] = []
        self.seeds = tuple(seeds)
        self.actions, self.episode_limit = task.actions, task.limit
        self.encoder = settings.encoder(task.observations, len(seeds))
        self.obs_size, self.images = self.encoder.size, task.observations.images
        self.random = Random(seeds)
        self.clock = Clock(budget, takes_steps="samples" in access)

    def collector(self, envs: int) -> Collector:
        """A collector on `envs` new environments for each seed."""
        copies = environments(self._granted("samples"), self.random.fork("environments"), envs)
        self._opened.append(copies)
        return Collector(copies, self.encoder, self.clock, self._gamma, self._scale)

    @cached_property
    def reward(self) -> KnownReward:
        return KnownReward(self._granted("reward"), self.encoder, self._gamma, self._scale)

    @cached_property
    def dynamics(self) -> KnownDynamics:
        task = self._granted("differentiable-model")
        return KnownDynamics(task, self.encoder, self._gamma, self.clock, self._scale)

    @cached_property
    def constraints(self) -> KnownConstraints:
        return KnownConstraints(self._granted("constraints"), self.encoder, self._gamma)

    @cached_property
    def table(self) -> KnownTable:
        mdp = self._granted("tabular-model").mdp
        assert mdp
        return KnownTable(mdp, self._gamma, self.clock)

    @cached_property
    def plant(self) -> KnownPlant:
        task = self._granted("continuous-time-model")
        return KnownPlant(task, self.encoder, self.clock, self._scale)

    @cached_property
    def decisions(self) -> KnownDecisions:
        model = self._granted("post-decision-model").decisions
        assert model
        return KnownDecisions(model, self.clock)

    def score(
        self, policy: Policy, episodes: int, *, real: bool, forget: Forget | None = None
    ) -> Scores:
        """Score a policy on episodes that training never sees, and at no cost to the budget."""
        spent = self.clock.model_calls  # A policy may consult a model as it acts.
        scores = score(self._task, policy, self.seeds, episodes, real=real, forget=forget)
        self.clock.model_calls = spent
        return scores

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    def _granted(self, access: str) -> Task:
        if access not in self._access:
            raise PermissionError(f"The algorithm's entry does not declare the access {access!r}.")
        return self._task
