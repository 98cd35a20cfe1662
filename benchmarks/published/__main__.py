"""Runs suites from a clean checkout, and rewrites their published results."""

import json
import logging
import platform
import re
import subprocess
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from .. import store
from ..parity.race import race
from ..parity.zoo import pairs
from ..runner import bench
from ..suites import get_suite
from . import FOLDER, NAME, PARITY, RACE, Record, file_of, records_of, suites_in

OUR_SEEDS, THEIR_SEEDS = 10, 5


def main(
    suites: list[str],
    out: Annotated[Path, typer.Option(help="Keeps the runs, so that the command resumes.")],
    algo: Annotated[list[str] | None, typer.Option(help="Replace only its lines.")] = None,
    workers: int | None = None,
) -> None:
    origin = provenance()
    if "race" in suites:
        finishes = origin | {"finishes": list(race())}
        store.put(RACE, json.dumps(finishes, indent=1, default=str).encode() + b"\n")
    for suite in (part for name in suites if name != "race" for part in suites_in(name)):
        lines = {(x.setup.task, x.setup.algorithm): x for x in records_of(suite) if algo}
        for runs in _runs(suite, algo or [], out=out, workers=workers):
            for _, files in runs.groupby(["task", "algorithm"]).file:
                record = record_of([store.read(Path(x)) for x in files], suite, origin)
                lines[record.setup.task, record.setup.algorithm] = record
        text = (lines[pair].model_dump_json(exclude_defaults=True) + "\n" for pair in sorted(lines))
        store.put(file_of(suite), "".join(text).encode())


def provenance() -> dict[str, Any]:
    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=FOLDER, text=True).strip()

    if git("status", "--porcelain", "--", ":/*.py", ":/*.toml"):
        raise SystemExit("error: results name their commit, so commit the changes first")
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    vectors = "AVX-512" if "avx512f" in cpu.get("flags", "") else platform.machine()
    hardware = f"{cpu['model name']} (family {cpu['cpu family']}, {vectors})"
    return {"commit": git("rev-parse", "HEAD"), "hardware": hardware, "date": date.today()}


def record_of(results: list[store.Result], suite: str, origin: dict[str, Any]) -> Record:
    """The entry's revision stands for the code, so that a refactor does not void the runs."""
    setup = results[0].setup.model_copy(update={"code": "", NAME: suite})
    runs = []
    for result in results:
        run = result.model_dump(exclude={"setup"}, exclude_defaults=True)
        run["curve"] = [(used, float(f"{score:.6g}")) for used, score in result.curve]
        runs.append(run | {x: round(run.get(x, 0), 4) for x in ("seconds", "scoring_seconds")})
    return Record(setup=setup, runs=runs, **origin)


def _runs(suite: str, algorithms: list[str], **options: Any) -> Iterator[pd.DataFrame]:
    if suite != PARITY:
        if own := [x for x in get_suite(suite).algorithms if not algorithms or x in algorithms]:
            yield bench(suite, algorithms=own, **options)
        return
    for algorithm, task, steps, rival in pairs():
        if not algorithms or algorithm in algorithms:
            for agent, seeds in (algorithm, OUR_SEEDS), (rival, THEIR_SEEDS):
                yield bench(algorithms=[agent], tasks=[task], steps=steps, seeds=seeds, **options)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    typer.run(main)
