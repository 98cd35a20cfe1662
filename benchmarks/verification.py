"""Whether the published figures still hold: a sample of them, trained again on fresh seeds."""

import random
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ..registry import InputError, narrow
from .analysis.anchors import built_in_anchors
from .analysis.welch import contrasts
from .published import Record, records_of, suites_in
from .runner import bench


def verify(
    suite: str = "full",
    *,
    algorithms: Sequence[str] = (),
    tasks: Sequence[str] = (),
    pairs: int = 12,
    draw: int = 0,
    seeds: int = 10,
    first_seed: int = 100,
    out: str | Path | None = None,
    progress: Callable[[float, int], None] = lambda *_: None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each of the pairs that `draw` picks, with a `verdict`: level, above or below.

    Scores are normalised, and a failed run scores 0. The runs are kept only if `out` is given.
    Other `options` are `bench`'s.
    """
    if pairs < 1 or seeds < 3:
        raise InputError("verifying takes at least 1 pair, and 3 seeds for each")
    records = _matching(suite, algorithms, tasks)
    if first_seed <= (last := max(run["seed"] for record in records for run in record.runs)):
        raise InputError(f"fresh seeds start after {last}, which the published runs have used")
    sample = random.Random(draw).sample(records, min(pairs, len(records)))

    cases = []
    with nullcontext(out) if out else TemporaryDirectory(prefix="rlatlas-verify-") as folder:
        for record in sorted(sample, key=lambda x: (x.setup.algorithm, x.setup.task)):
            setup = record.setup
            runs = bench(
                algorithms=[setup.algorithm],
                tasks=[setup.task],
                steps=setup.budget,
                episodes=setup.episodes,
                settings=setup.settings,
                seeds=seeds,
                first_seed=first_seed,
                out=folder,
                progress=lambda done, _: progress(seeds * len(cases) + done, seeds * len(sample)),
                **options,
            )
            both = runs["return"], [result.score for result in record.results]
            names = {"algorithm": setup.algorithm, "task": setup.task, "suite": setup.published}
            cases.append((names, *map(built_in_anchors()[setup.task].of_runs, both)))
    return contrasts(cases).rename(columns={"first": "fresh", "second": "published"})


def _matching(suite: str, algorithms: Sequence[str], tasks: Sequence[str]) -> list[Record]:
    records = [
        record
        for name in suites_in(suite)
        for record in records_of(name)
        if not record.setup.outside
    ]
    for field, names in ("algorithm", algorithms), ("task", tasks):
        wanted = narrow(names, {getattr(x.setup, field) for x in records}, f"published {field}")
        records = [record for record in records if getattr(record.setup, field) in wanted]
    if not records:
        raise InputError(f"nothing is published for {suite}")
    return records
