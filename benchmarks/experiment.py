"""An algorithm on a task: everything that decides a run but its seed."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..algorithms import core
from ..algorithms.core import ActorCritic, Settings, Task, kernels
from ..registry import Entry, InputError
from . import tasks
from .agents import implementation, make_agent
from .fingerprints import fingerprint, own_sources, versions
from .footprint import footprint
from .outsiders import Guest, Outsider
from .store import Setup
from .user_files import UserFile

_as_imported: dict[type, str] = {}


@dataclass(eq=False)
class Experiment(ABC):
    task: Task
    budget: int
    episodes: int
    device: str = field(default="cpu", kw_only=True)
    seed_bytes: int = field(default=1, init=False)
    """About how much memory each seed of a stack takes."""

    @property
    def foreign(self) -> bool:
        """Whether it runs code that is not ours, which might hang or crash."""
        return not self.task.simulated

    @property
    def stacks(self) -> bool:
        return False

    @abstractmethod
    def make_agent(self, seeds: Sequence[int]) -> ActorCritic: ...

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The algorithm's share of the setup."""

    @cached_property
    def setup(self) -> Setup:
        return Setup(
            **self.identity(),
            task=self.task.name,
            task_version=self.task.version,
            budget=self.budget,
            episodes=self.episodes,
            limit=self.task.limit,
            capped=self.task.capped,
            discount=self.task.discount,
            optimum=(self.task.scored_on or self.task).optimum,
            versions=versions(),
            device=self.device,
        )


@dataclass(eq=False)
class Registered(Experiment):
    """Of a built-in algorithm or a plugin."""

    entry: Entry
    settings: Settings
    code: type[ActorCritic] = field(init=False)
    """It travels with the experiment, which makes a worker run the file of a plugin."""

    def __post_init__(self) -> None:
        self.code = implementation(self.entry)

    @property
    def foreign(self) -> bool:
        return super().foreign or not self.code.__module__.startswith("rlatlas.")

    @property
    def stacks(self) -> bool:
        return self.code.stacks

    def try_out(self) -> str:
        """Make an agent, to learn its size. If it refuses its settings or the task, say why."""
        try:
            self.seed_bytes = footprint(self.make_agent([1000]), self.task)
        except InputError as error:
            return str(error)
        except Exception:  # Its runs will fail in the same way, and record it.
            pass
        return ""

    def make_agent(self, seeds: Sequence[int]) -> ActorCritic:
        settings = dict(self.settings)
        return make_agent(self.entry, self.task, seeds, steps=self.budget, settings=settings)

    def identity(self) -> dict[str, Any]:
        return {
            "algorithm": self.entry.id,
            "revision": self.entry.revision,
            "code": self._version(),
            "access": sorted(self.entry.needs.access),
            "settings": self.settings.model_dump(mode="json"),
        }

    def _version(self) -> str:
        """Of the core, the built-in tasks, and the class and its parents with their imports."""
        names = dict.fromkeys(base.__module__ for base in self.code.__mro__[:-1])
        plugins = [UserFile.opened[name].version for name in names if name in UserFile.opened]
        modules = [sys.modules[x] for x in names if x in sys.modules and x not in UserFile.opened]
        # Python keeps a package as it was first imported, whatever its files say by now.
        if not (plugins or self.code.__module__.startswith("rlatlas.")):
            now = fingerprint(own_sources(modules))
            if _as_imported.setdefault(self.code, now) != now:
                raise InputError(f"{self.entry.id} was edited after its import: restart Python")
        shared = (x for part in (core, tasks) for x in Path(*part.__path__).rglob("*.py"))
        files = *shared, *own_sources(modules, but=core.__name__)
        return fingerprint(files, kernels.enabled(), *plugins)


@dataclass(eq=False)
class Visiting(Experiment):
    """Of a fixed controller or another library's agent."""

    outsider: Outsider

    @property
    def foreign(self) -> bool:
        return True

    def make_agent(self, seeds: Sequence[int]) -> ActorCritic:
        return Guest(self.outsider, self.task, seeds[0], self.budget)

    def identity(self) -> dict[str, Any]:
        return {
            "algorithm": self.outsider.name,
            "revision": 1,
            "code": fingerprint((), self.outsider.version, repr(self.outsider.arguments)),
            "access": ["samples"] if self.outsider.learns else [],
            "settings": {},
            "outside": True,
        }
