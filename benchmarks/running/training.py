"""One stack of seeds, from an experiment to its files: training, watching, scoring and timing."""

import hashlib
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import torch
from numba.core import event
from threadpoolctl import threadpool_limits

from ...algorithms.core import computing_on
from .. import policies, store
from ..errors import explain
from ..experiment import Experiment
from .jobs import Lost, Outcome
from .workers import Progress

LOOKS = 100
LOOKS_PER_POINT = 10
CURVE_EPISODES = 5


class Stopwatch(event.Listener):
    """Adds up elapsed time, less what numba spends compiling or loading its kernels."""

    def __init__(self) -> None:
        self.seconds, self.compiling = 0.0, 0

    @contextmanager
    def running(self) -> Iterator[None]:
        self.seconds -= time.perf_counter()
        try:
            with event.install_listener("numba:compiler_lock", self):
                yield
        finally:
            self.seconds += time.perf_counter()

    def on_start(self, event: object) -> None:
        self.seconds += 0 if self.compiling else time.perf_counter()
        self.compiling += 1

    def on_end(self, event: object) -> None:
        self.compiling -= 1
        self.seconds -= 0 if self.compiling else time.perf_counter()


class Training:
    """Trains a stack, and meanwhile draws each seed's curve and notes when one diverges."""

    def __init__(
        self, experiment: Experiment, seeds: Sequence[int], progress: Progress = lambda _: None
    ) -> None:
        self.experiment, self.seeds, self.progress = experiment, seeds, progress
        self.curves: list[list[tuple[int, float]]] = [[] for _ in seeds]
        self.failures: dict[int, str] = {}
        self.whole, self.scoring, self.looks = Stopwatch(), Stopwatch(), 0
        self.agent: Any = None

    def outcome(self) -> Outcome:
        """Train. A seed that raises alone has failed, and its file says why."""
        try:
            self.run()
        except Exception as error:
            if len(self.seeds) > 1:
                raise Lost(explain(error)) from error
            self.failures[0] = explain(error)
        return self.files()

    def activity(self) -> object:
        """Something that changes for as long as the run is getting anywhere."""
        if self.whole.compiling:
            return time.time()
        return astuple(self.agent.run.clock) if self.agent else ()

    def run(self) -> None:
        plan = self.experiment
        with one_thread(), computing_on(plan.device), self.whole.running():
            self.agent = plan.make_agent(self.seeds)
            clock = self.agent.run.clock
            self._score(CURVE_EPISODES, real=False)
            for _ in self.agent.train():
                if self.looks < (looks := clock.used * LOOKS // clock.budget) < LOOKS:
                    self._look(looks)
                    if len(self.failures) == len(self.seeds):
                        break
            self._look(LOOKS)
            self._score(plan.episodes, real=True)
        for index, score in enumerate(self.scores.returns):
            if not math.isfinite(score):
                self.failures.setdefault(index, "the score is not finite")

    def files(self) -> Outcome:
        """Each seed's: with its policy and score, or with the reason that it failed."""
        counts = "steps", "model_calls", "batches"
        shared: dict[str, Any] = (
            {k: getattr(self.agent.run.clock, k) for k in counts} if self.agent else {}
        )
        shared["seconds"] = max(self.whole.seconds - self.scoring.seconds, 0) / len(self.seeds)
        shared["scoring_seconds"] = self.scoring.seconds / len(self.seeds)
        spaces, files = policies.spaces_of(self.experiment.task), {}
        for index, seed in enumerate(self.seeds):
            own: dict[str, Any]
            if index in self.failures:
                weights, own = {}, {"status": "failed", "reason": self.failures[index]}
            else:
                weights = policies.weights_of(self.agent, index)
                content = b"".join(weights[name].tobytes() for name in sorted(weights))
                own = {
                    "status": "ok",
                    "score": self.scores.returns[index],
                    "episode_length": self.scores.lengths[index],
                    "timed_out": self.scores.timed_out[index],
                    "measures": {
                        name: values[index]
                        for name, values in self.scores.measures.items()
                        if math.isfinite(values[index])
                    },
                    "weights_sha256": hashlib.sha256(content).hexdigest() if weights else None,
                }
            setup, curve = self.experiment.setup, self.curves[index]
            result = store.Result(setup=setup, seed=seed, curve=curve, **shared, **own)
            files[seed] = store.encode(result, weights, spaces=spaces)
        return files

    def _look(self, looks: int) -> None:
        clock = self.agent.run.clock
        when = f"{'step' if clock.takes_steps else 'model call'} {clock.used:,}"
        for index in (~self.agent.finite()).nonzero()[0].tolist():
            reason = f"the weights were not finite by {when}: it diverged, or the task gave NaN"
            self.failures.setdefault(index, reason)
        if self.looks // LOOKS_PER_POINT < looks // LOOKS_PER_POINT and looks < LOOKS:
            self._score(CURVE_EPISODES, real=False)
        self.progress(looks / LOOKS)
        self.looks = looks

    def _score(self, episodes: int, *, real: bool) -> None:
        with self.scoring.running():
            self.scores = self.agent.score(episodes, real=real)
        for index, score in enumerate(self.scores.returns.tolist()):
            if index not in self.failures and math.isfinite(score):
                self.curves[index].append((self.agent.run.clock.used, score))


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads do not speed up small networks, and would change the order of sums."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # Beside another busy process, numpy's threads wait for each other many times as long.
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
