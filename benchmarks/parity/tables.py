"""The published results beside other libraries': those that we ran, and those that they publish."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.anchors import built_in_anchors
from ..analysis.welch import contrasts
from ..published import FOLDER, PARITY, RACE, Record, records_of, suites_in
from .zoo import PREFIX


def beside_sb3() -> pd.DataFrame:
    """Our returns less SB3's, for each pair. A failed run has a random policy's."""
    found = {(x.setup.algorithm, x.setup.task): x for x in records_of(PARITY)}
    return contrasts(
        (_named(record) | {"their_seeds": len(rival.runs)}, _returns(record), _returns(rival))
        for (algorithm, task), record in sorted(found.items())
        if (rival := found.get((PREFIX + algorithm, task)))
    )


def race() -> dict[str, Any]:
    """Where the race was run, and its `finishes`: on each task ours, and then theirs."""
    return json.loads(RACE.read_bytes())


def elsewhere() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "elsewhere.toml").read_text("utf-8"))


def beside_published() -> Iterator[dict[str, Any]]:
    """Each of our pairs on the larger tasks, with `others`' figures for any version of its task."""
    figures = elsewhere()["returns"]
    for suite in (*suites_in("box2d"), *suites_in("mujoco")):
        for record in records_of(suite):
            setup, returns = record.setup, _returns(record)
            stem = setup.task.rpartition("-v")[0] + "-v"
            others = [x for x in figures.get(setup.algorithm, ()) if x["task"].startswith(stem)]
            ours = {"mean": np.mean(returns), "spread": np.std(returns, ddof=1)}
            yield _named(record) | ours | {"others": others}


def _named(record: Record) -> dict[str, Any]:
    setup = record.setup
    counts = {"steps": setup.budget, "seeds": len(record.runs)}
    return {"algorithm": setup.algorithm, "task": setup.task, **counts}


def _returns(record: Record) -> list[float]:
    return [run.get("score", built_in_anchors()[record.setup.task].low) for run in record.runs]
