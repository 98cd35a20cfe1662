"""What the pages' scripts know of each algorithm, as plain data."""

from collections.abc import Mapping
from typing import Any

from ..benchmarks.analysis.tables import CLASSES
from ..benchmarks.display import interval, number
from ..registry import Entry, Registry, fit
from .listing import Listing
from .maths import mathml
from .results import Results, Row


def outlines(registry: Registry) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.id,
            "name": entry.name,
            "aliases": entry.aliases,
            "summary": entry.summary,
            "labels": {axis: CLASSES.get(x.value, x.value) for axis, x in entry.labels},
            "facets": dict(entry.facets),
            "parents": [dict(parent) for parent in entry.parents],
        }
        for entry in registry
    ]


def details(
    registry: Registry, code: Mapping[str, Listing | None], results: Results
) -> dict[str, dict[str, Any]]:
    def describe(entry: Entry) -> dict[str, Any]:
        own, needs = code[entry.id] or Listing({}, []), entry.needs
        scores = {task.name: list(map(_score, task.of(entry.id).rows)) for task in results.tasks}
        return {
            "year": entry.year,
            "needs": {
                "observations": fit.listed(fit.OBSERVATIONS, needs.observations, "or"),
                "actions": fit.listed(fit.ACTIONS, needs.actions, "or"),
                "access": fit.listed(fit.ACCESS, needs.access, "and"),
            },
            "update": [{"latex": latex, "maths": mathml(latex)} for latex in entry.update],
            "results": {task: "; ".join(rows) for task, rows in scores.items() if rows},
            "settings": {setting["name"]: setting["default"] for setting in own.settings},
            "source": next(iter(own.sources.values()), ""),
        }

    return {entry.id: describe(entry) for entry in registry}


def _score(row: Row) -> str:
    summary = row.summary
    parts = [
        "no return" if summary["mean"] is None else number(summary["mean"]),
        "" if summary["low"] is None else f"({interval(summary)})",
        f"after {row.setup.budget:,} {summary['unit']}",
        f"with {summary['variant']}" if summary["variant"] else "",
        f"and {summary['failed']} failed" if summary["failed"] else "",
    ]
    return " ".join(filter(None, parts))
