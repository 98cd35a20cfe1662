"""Every answer of the Choose page, worked out beforehand so that its script only looks one up."""

from itertools import compress, product
from typing import Any

from ..benchmarks.analysis.tables import estimate
from ..benchmarks.display import records
from ..registry import Registry, Traits, fit, misfit
from ..registry.entry import Needs
from .results import Results
from .task_sets import built_in_traits


def answers(registry: Registry, results: Results) -> dict[str, Any]:
    """A case is named by its observations, its actions and its access, in `fit`'s order."""
    # Entries with the same needs get the same verdicts.
    kinds = {entry.needs: entry for entry in registry}
    reasons: dict[str, int] = {"": 0}
    measured = {x.name: traits for x in results.tasks if (traits := built_in_traits().get(x.name))}
    ran = [(x.needs, {task.name for task in results.tasks if task.of(x.id).rows}) for x in registry]
    sets: dict[tuple[str, ...], int] = {}
    cases = {}
    offers = product((False, True), repeat=len(fit.ACCESS))
    for offered, observations, actions in product(offers, fit.OBSERVATIONS, fit.ACTIONS):
        case = Traits("your task", observations, actions, frozenset(compress(fit.ACCESS, offered)))
        verdicts = [(misfit(x, case) or "").removeprefix(f"{x.id} ") for x in kinds.values()]
        alike = tuple(name for name, traits in measured.items() if _stands_for(traits, case))
        refusals = dict(zip(kinds, verdicts, strict=True))
        alike = _most_telling(alike, [(needs, own) for needs, own in ran if not refusals[needs]])
        cases[_name(case)] = {
            "verdicts": [reasons.setdefault(verdict, len(reasons)) for verdict in verdicts],
            "ranking": sets.setdefault(alike, len(sets)),
        }
    places = {needs: place for place, needs in enumerate(kinds)}
    return {
        "kinds": {entry.id: places[entry.needs] for entry in registry},
        "reasons": list(reasons),
        "cases": cases,
        "rankings": [{"tasks": tasks, "scores": _ranking(results, tasks)} for tasks in sets],
        "tasks": {name: _name(traits) for name, traits in built_in_traits().items()},
    }


def _name(traits: Traits) -> str:
    access = (name for name in fit.ACCESS if name in traits.access)
    return " ".join([traits.observations, traits.actions, *access])


def _stands_for(task: Traits, case: Traits) -> bool:
    """Whether every algorithm that fits the case can run on the task."""
    spaces = (task.observations, task.actions) == (case.observations, case.actions)
    return spaces and case.access <= task.access


def _most_telling(tasks: tuple[str, ...], ran: list[tuple[Needs, set[str]]]) -> tuple[str, ...]:
    """A ranking holds only the algorithms that ran all its tasks, so fewer tasks may say more.

    First come those that rank a method which uses the model on offer, and then the most pairs.
    """

    def worth(chosen: tuple[str, ...]) -> tuple[bool, int]:
        ranked = [needs for needs, own in ran if own.issuperset(chosen)]
        return any("samples" not in needs.access for needs in ranked), len(ranked) * len(chosen)

    subsets = {tuple(task for task in tasks if task in own) for _, own in ran}
    return max(sorted(subsets - {()}), key=worth, default=())


def _ranking(results: Results, tasks: tuple[str, ...]) -> list[dict[str, Any]]:
    if not tasks:
        return []
    report = results.over(tasks)
    rows = report.aggregates[report.aggregates.statistic == "iqm"]
    return [
        {"id": row["algorithm"], "variant": row["variant"], "score": estimate(row)}
        for row in records(rows.sort_values("value", ascending=False, kind="stable"))
        if (row["algorithm"], row["variant"]) in report.comparison.ours
    ]
