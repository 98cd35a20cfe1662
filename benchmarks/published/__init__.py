"""The results that come with rlatlas: a file for each suite, with a line for each pair."""

from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ...registry import InputError, match
from ..store import Result, Setup
from ..suites import get_suite

FOLDER = Path(__file__).parent
NAME = "published"
ALL = f"{NAME}:all"
# Its budgets are another library's, so it is read only when it is named.
PARITY = "parity"
RACE = FOLDER / "race.json"


class Record(BaseModel):
    """Every seed of one setup, without the policies, and where they were trained."""

    model_config = ConfigDict(frozen=True)

    setup: Setup
    commit: str
    hardware: str
    date: date
    runs: list[dict[str, Any]]

    @property
    def results(self) -> list[Result]:
        return [Result(setup=self.setup, **run) for run in self.runs]


def file_of(suite: str) -> Path:
    return FOLDER / f"{suite}.jsonl"


@cache
def records_of(suite: str) -> list[Record]:
    lines = file_of(suite).read_bytes().splitlines() if file_of(suite).exists() else []
    return [Record.model_validate_json(line) for line in lines]


def is_published(source: str | Path) -> bool:
    """Whether this is the text `published` or `published:SUITE`. A `Path` is always a path."""
    if not isinstance(source, str) or source.partition(":")[0].lower() != NAME:
        return False
    if Path(source).exists():
        raise InputError(f"{source} is ambiguous: write ./{source} for yours, or {ALL}")
    return True


@cache
def suites_in(name: str) -> tuple[str, ...]:
    """The files that a published suite, or `all`, is kept in."""
    named = {x: get_suite(x).parts or (x,) for x in ("full", "box2d", "mujoco")}
    parts = tuple(part for own in named.values() for part in own)
    named |= {"all": parts} | {x: (x,) for x in (*parts, PARITY)}
    return named[match(name, named, "published suite")]


def read_published(source: str) -> Iterator[tuple[Result, Path]]:
    suites = suites_in(source.partition(":")[2] or "all")
    if not any(map(records_of, suites)):
        raise InputError(f"there are no results in {source}")
    for suite in suites:
        for record in records_of(suite):
            yield from ((result, file_of(suite)) for result in record.results)
