"""A report as tables of words and figures, whatever they are then written in."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..display import figure, interval, measures_in, records, row_label
from . import notes
from .report import Report

Row = dict[str, Any]
HEADINGS = {"iqm": "IQM", "optimality_gap": "optimality gap"}
CLASSES = {"based": "model-based", "free": "model-free"} | {
    basis: f"{basis}-based" for basis in ("value", "policy")
}
# More would not fit across a page.
TASKS_ACROSS = 4


class Best(str):
    """A cell to be shown in bold."""


class Table(NamedTuple):
    title: str
    rows: list[dict[str, str]]
    words: Sequence[str]
    """The columns that hold no figures."""
    notes: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        """Those that are not empty throughout."""
        return [name for name in self.rows[0] if any(row[name] for row in self.rows)]


def runs_table(runs: pd.DataFrame, measures: Sequence[str] = ()) -> Table:
    rows, shown = records(runs), shown_measures(runs, measures)
    lines = [
        {
            "algorithm": row_label(row),
            "task": row["task"],
            "seed": str(row["seed"]),
            "status": row["status"],
            **{name: _number(row[name]) for name in ("return", *shown)},
            **_costs(row),
            "reason": row["reason"],
        }
        for row in rows
    ]
    return Table("Runs", lines, ("algorithm", "task", "status", "reason"), notes.on_tasks(rows))


def shown_measures(frame: pd.DataFrame, asked: Sequence[str]) -> list[str]:
    """Those of the measures asked for that any run has. A broken constraint is always shown."""
    known = measures_in(frame)
    names = (name for key in ("violation", *asked) for name in (f"info.{key}", key))
    return [name for name in dict.fromkeys(names) if name in known]


def _tasks(report: Report, measures: Sequence[str]) -> Iterator[Table]:
    rows, shown = records(report.tasks), shown_measures(report.tasks, measures)
    lines = [
        {
            "task": row["task"],
            "algorithm": row_label(row),
            "seeds": str(row["seeds"]),
            "failed": str(row["failed"] or ""),
            "return": _marked(_number(row["mean"]), row),
            "95% interval": interval(row, figure),
            **{name: _number(row[name]) for name in ("worst", *shown)},
            **_costs(row),
        }
        for row in rows
    ]
    yield Table("Returns", lines, ("task", "algorithm"), notes.on_tasks(rows) + notes.on_time(rows))


def _overview(report: Report, _: Sequence[str]) -> Iterator[Table]:
    rows, names = records(report.tasks), sorted(set(report.tasks.task))
    for first in range(0, len(names), TASKS_ACROSS):
        # A space keeps a task that is called "algorithm" out of the first column.
        blank = {f"{task} ": "" for task in names[first : first + TASKS_ACROSS]}
        shown, lines = [row for row in rows if f"{row['task']} " in blank], {}
        for row in shown:
            margin = "" if row["low"] is None else f" ± {figure(row['high'] - row['mean'], 2)}"
            failed = f" ({row['failed']} failed)" if row["failed"] else ""
            line = lines.setdefault(label := row_label(row), {"algorithm": label} | blank)
            line[f"{row['task']} "] = _marked(_number(row["mean"]) + margin + failed, row)
        seeds = " to ".join(map(str, sorted({f(x["seeds"] for x in shown) for f in (min, max)})))
        title = f"Mean return with its 95% t interval. Seeds: {seeds}"
        yield Table(title, [lines[x] for x in sorted(lines)], ["algorithm"], notes.on_tasks(shown))


def _learning(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines = [
        {
            "task": row["task"],
            "algorithm": row_label(row),
            "area": _number(row["area"]),
            "threshold": _number(row["threshold"]),
            "reached by": f"{row['reached']} of {row['seeds']}" * (row["threshold"] is not None),
            "after": f"{_count(row['to_threshold'])} {row['unit']}"
            * (row["to_threshold"] is not None),
        }
        for row in records(report.tasks)
        if row["steps"] is not None
    ]
    yield Table("Speed of learning", lines, ("task", "algorithm"), notes.LEARNING)


def _aggregates(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines: dict[str, dict[str, str]] = {}
    for row in records(report.aggregates):
        lines.setdefault(label := row_label(row), {"algorithm": label}).update(_statistic(row))
    remarks = notes.on_comparison(report.comparison)
    yield Table("Normalised scores across tasks", list(lines.values()), ["algorithm"], remarks)


def _classes(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines: dict[str, dict[str, str]] = {}
    for row in records(report.classes):
        name = CLASSES.get(row["class"]) or row["class"]
        counts = {key: str(len(row[key])) for key in ("algorithms", "tasks")}
        lines.setdefault(name, {"class": name} | counts).update(_statistic(row))
    yield Table("Normalised scores by class", list(lines.values()), ["class"], notes.CLASSES)


def _improvement(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines = [
        {"algorithm": row["algorithm"], "over": row["over"], "probability": estimate(row)}
        for row in records(report.improvement)
    ]
    remarks = [*notes.IMPROVEMENT, *notes.left_out(report.comparison)]
    yield Table("Probability of improvement", lines, ("algorithm", "over"), remarks)


def _profiles(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines: dict[str, dict[str, str]] = {}
    shown = sorted(set(report.profiles.level))[10::10]
    for row in records(report.profiles[report.profiles.level.isin(shown)]):
        line = lines.setdefault(row["algorithm"], {"algorithm": row["algorithm"]})
        line[f"above {figure(row['level'], 3)}"] = estimate(row)
    title, remarks = "Share of runs above a normalised score", notes.left_out(report.comparison)
    yield Table(title, list(lines.values()), ["algorithm"], remarks)


def _settings(report: Report, _: Sequence[str]) -> Iterator[Table]:
    lines = [
        {
            "algorithm": row_label(row | {"given": ""}),
            **{name: row[name] for name in ("setting", "value")},
            "only on": ", ".join(row["tasks"]),
        }
        for row in records(report.settings)
    ]
    yield Table("Settings", lines, ("algorithm", "setting", "value", "only on"))


# For each table: what makes it, and which of the report's frames holds its data.
TABLES: dict[str, tuple[Callable[[Report, Sequence[str]], Iterator[Table]], str]] = {
    "overview": (_overview, "tasks"),
    "tasks": (_tasks, "tasks"),
    "learning": (_learning, "tasks"),
    "aggregates": (_aggregates, "aggregates"),
    "classes": (_classes, "classes"),
    "improvement": (_improvement, "improvement"),
    "profiles": (_profiles, "profiles"),
    "settings": (_settings, "settings"),
}


def tables(report: Report, names: Sequence[str], measures: Sequence[str] = ()) -> list[Table]:
    """The tables of these names. One may have no rows, and then its notes say why."""
    return [table for name in names for table in TABLES[name][0](report, measures)]


def _statistic(row: Row) -> dict[str, str]:
    name = row["statistic"]
    return {HEADINGS.get(name) or name: _marked(estimate(row), row)}


def estimate(row: Row) -> str:
    value, low, high = (row[key] for key in ("value", "low", "high"))

    def short(x: float) -> str:
        return f"{x:z.2f}" if abs(x) < 100 else figure(x)

    return short(value) + ("" if low is None else f" [{short(low)}, {short(high)}]")


def _costs(row: Row) -> dict[str, str]:
    return {
        "steps": _count(row["steps"]),
        "model calls": _count(row["model_calls"] or None),
        "seconds": "" if row["seconds"] is None else f"{row['seconds']:.2f}",
    }


def _marked(text: str, row: Row) -> str:
    return Best(text) if row["best"] else text


def _count(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def _number(value: float | None) -> str:
    return "" if value is None else figure(value)
