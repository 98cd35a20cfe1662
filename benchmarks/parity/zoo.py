"""Stable-Baselines3's agents as outsiders, each with the settings that its zoo tuned for a task."""

import tomllib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..outsiders import Outsider

PREFIX = "sb3-"


class Baseline:
    def __init__(self, algorithm: str, **settings: Any) -> None:
        self.algorithm, self.settings = algorithm, settings

    def learn(self, env: Any, steps: int, seed: int, callback: Any = None) -> None:
        import sb3_contrib
        import stable_baselines3
        from stable_baselines3.common.noise import NormalActionNoise
        from stable_baselines3.common.utils import LinearSchedule
        from stable_baselines3.common.vec_env import DummyVecEnv

        options = dict(self.settings)
        envs = DummyVecEnv([env.another] * options.pop("envs", 1))
        for name in options.pop("annealed", ()):
            options[name] = LinearSchedule(options[name], 0, 1)
        if noise := options.pop("noise", 0):
            zero = np.zeros(env.action_space.shape)
            options["action_noise"] = NormalActionNoise(zero, zero + noise)
        library = sb3_contrib if self.algorithm == "trpo" else stable_baselines3
        make = getattr(library, self.algorithm.upper())
        # Kept before it learns, since a step beyond the budget ends this method.
        self.model = make("MlpPolicy", envs, seed=seed, device="cpu", **options)
        self.model.learn(steps, callback)

    def __call__(self, obs: Any) -> Any:
        return self.model.predict(obs, deterministic=True)[0]


class Pair(NamedTuple):
    algorithm: str
    task: str
    steps: int
    rival: Outsider


def pairs() -> Iterator[Pair]:
    """Each algorithm and task that the two libraries are compared on, at the zoo's budget."""
    stated = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for algorithm, tasks in stated.items():
        for task, settings in tasks.items():
            steps, arguments = settings.pop("steps"), {"algorithm": algorithm, **settings}
            rival = Outsider(Baseline, PREFIX + algorithm, version("stable-baselines3"), arguments)
            yield Pair(algorithm, task, steps, rival)
