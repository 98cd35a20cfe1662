"""Stored runs as one frame, with a row for each."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from .. import store
from ..imports.scores import gist, imported_setup, read_scores
from ..published import is_published, read_published

GROUP = ["task", "algorithm", "variant"]
Found = tuple[store.Result, Path]

log = logging.getLogger(__name__)


def load_runs(*sources: str | Path) -> pd.DataFrame:
    """A row for each run in these result folders, run files or tables of scores.

    The text `published`, or `published:SUITE`, stands for the results that come with rlatlas.
    A run found twice counts once. Where one algorithm and task were run in several ways, `variant`
    says how each differs.
    """
    setups: dict[str, store.Setup] = {}
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    for result, path in _respelt(_results(sources)):
        key = result.setup.key
        earlier = rows.get((key, result.seed))
        if earlier and result.setup.imported:
            store.refuse_clash(result, earlier["return"], path, earlier["file"])
        if not earlier or earlier["status"] == "failed":
            rows[key, result.seed] = _row(result, setups.setdefault(key, result.setup), path)
    if not rows:
        return pd.DataFrame(columns=[*GROUP, "seed", "status", "return"])
    frame = pd.DataFrame(rows.values()).astype({"return": float, "seconds": float})
    return with_variants(frame).sort_values([*GROUP, "seed"], ignore_index=True)


def with_variants(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs, with each setup's values wherever another of its algorithm and task differs."""
    setups = {id(setup): setup for setup in runs["setup"]}
    # Marked on every task, so that no aggregate mixes a user's runs with the published ones.
    rerun = {x.algorithm for x in setups.values() if not (x.published or x.imported)}
    rivals: dict[tuple[str, str, str], dict[int, dict[str, str]]] = {}
    for key, setup in setups.items():
        if setup.published:
            values, origin = {"suite": setup.published}, "published" * (setup.algorithm in rerun)
        else:
            plain = setup.model_dump(exclude={"settings", "versions", "optimum"})
            values = {k: str(v) for k, v in (setup.settings | setup.versions | plain).items()}
            origin = f"from {setup.imported}" if setup.imported else ""
        rivals.setdefault((setup.algorithm, setup.task, origin), {})[key] = values
    variants = {}
    for (*_, origin), group in rivals.items():
        shared = set.intersection(*(set(values.items()) for values in group.values()))
        for key, values in group.items():
            own = [f"{k}={v}" for k, v in values.items() if (k, v) not in shared]
            variants[key] = ", ".join([origin, *own] if origin else own)
    return runs.assign(variant=[variants[id(setup)] for setup in runs["setup"]])


def _results(sources: Sequence[str | Path]) -> Iterator[Found]:
    for name in filter(is_published, sources):
        yield from read_published(str(name))
    paths = [Path(source) for source in sources if not is_published(source)]
    # A shard with nothing to run leaves an empty folder, which is no reason to refuse the others.
    empty = [path for path in paths if path.is_dir() and not any(path.iterdir())]
    for source in paths:
        if source in empty and len(empty) < len(sources):
            log.warning("warning: there are no results in %s", source)
        elif source.is_file() and source.suffix != store.SUFFIX:
            yield from ((result, source) for result in read_scores(source))
        else:
            yield from ((store.read(path), path) for path in store.find(source))


def _respelt(found: Iterable[Found]) -> Iterator[Found]:
    """Imported runs go last, and take the spelling that each name has had before them."""
    imported, names, setup = [], set(), cache(imported_setup)
    for result, path in found:
        if result.setup.imported:
            imported.append((result, path))
        else:
            names.add(result.setup.task)
            yield result, path
    tasks, algorithms = {gist(name): name for name in sorted(names)}, {}
    for result, path in imported:
        algorithm, task = result.setup.algorithm, result.setup.task
        spelt = (
            algorithms.setdefault(gist(algorithm), algorithm),
            tasks.setdefault(gist(task), task),
        )
        if spelt != (algorithm, task):
            result = result.model_copy(update={"setup": setup(*spelt, result.setup.imported)})
        yield result, path


def _row(result: store.Result, setup: store.Setup, path: Path) -> dict[str, Any]:
    handed = set(setup.access) - {"samples"}
    return {
        "algorithm": setup.algorithm,
        "task": setup.task,
        "seed": result.seed,
        "status": result.status,
        "steps": None if setup.imported and not result.curve else result.steps,
        "model_calls": None if setup.imported else result.model_calls,
        "return": result.score,
        "seconds": None if setup.imported else result.seconds,
        "weights_sha256": result.weights_sha256,
        "variant": "",
        "batches": result.batches,
        "reason": result.reason,
        "scoring_seconds": result.scoring_seconds,
        "episode_length": result.episode_length,
        "timed_out": result.timed_out,
        "given": "model" if handed - {"reward"} else "reward" if handed else "",
        "optimum": setup.optimum,
        "cap": setup.limit if setup.capped and result.timed_out else None,
        "outside": setup.outside,
        "imported": setup.imported,
        "published": setup.published,
        "unit": "steps" if "samples" in setup.access or setup.outside else "model calls",
        "budget": setup.budget,
        "episodes": setup.episodes,
        "settings": setup.settings,
        "curve": result.curve,
        "file": str(path),
        "setup": setup,
        **result.measures,
    }
