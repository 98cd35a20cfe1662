"""The command lines that reproduce stored runs."""

import json
import shlex
from collections.abc import Iterable
from itertools import groupby

from ..benchmarks.store import Setup
from ..benchmarks.suites import tuned_for
from .listing import Listing


def reproduce(setup: Setup, seeds: Iterable[int], code: Listing) -> list[str]:
    """A `bench` command for each stretch of consecutive seeds, with the settings that differ."""
    defaults = {setting["name"]: setting["default"] for setting in code.settings}
    if setup.discount is not None:
        defaults["gamma"] = json.dumps(setup.discount)
    defaults |= {k: json.dumps(x) for k, x in tuned_for(setup.algorithm, setup.task).items()}
    options = [
        ("--steps" if "samples" in setup.access else "--model-calls", setup.budget),
        ("--episodes", setup.episodes),
        *(
            ("--set", f"{name}={json.dumps(value)}")
            for name, value in setup.settings.items()
            if name not in defaults or value != json.loads(defaults[name])
        ),
        *([("--device", setup.device)] if setup.device != "cpu" else []),
        ("--out", "results"),
    ]
    pair = [("--algo", setup.algorithm), ("--task", setup.task)]
    return [
        _bench([*pair, ("--first-seed", stretch[0]), ("--seeds", len(stretch)), *options])
        for stretch in _stretches(seeds)
    ]


def _stretches(seeds: Iterable[int]) -> list[list[int]]:
    """Consecutive seeds keep one distance from their places in the sorted list."""
    groups = groupby(enumerate(sorted(seeds)), lambda pair: pair[1] - pair[0])
    return [[seed for _, seed in group] for _, group in groups]


def _bench(options: list[tuple[str, object]]) -> str:
    return shlex.join(["rlatlas", "bench", *(str(word) for option in options for word in option)])
