"""The commands that read the registry."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from ..registry import Entry, load, misfit
from ..registry.labels import Approach, Basis, Model
from .output import Format, console, print_data, print_json, print_table
from .plugins import Plugins

app = typer.Typer()


@app.command("list")
def list_entries(
    approach: Annotated[Approach | None, Option(case_sensitive=False)] = None,
    basis: Annotated[Basis | None, Option(case_sensitive=False)] = None,
    model: Annotated[Model | None, Option(case_sensitive=False)] = None,
    task: Annotated[str | None, Option(help="Only those that fit this task.")] = None,
    plugins: Plugins = None,
    format: Format = "table",
) -> None:
    """The algorithms in the registry."""
    entries, reasons = load().select(approach, basis, model), []
    if task:
        from ..benchmarks import get_task

        with redirect_stdout(sys.stderr):  # What an environment prints is no part of the data.
            traits = get_task(task).traits
        reasons = [reason for entry in entries if (reason := misfit(entry, traits))]
        entries = [entry for entry in entries if not misfit(entry, traits)]
    rows = [_summary(entry) for entry in entries]
    if format == "table":
        for row in rows:
            row["parents"] = ", ".join(row["parents"])
            del row["implementation"]
        print_table(rows)
    else:
        print_data(rows, format)
    if reasons:
        console(stderr=format != "table").print("These do not fit:", *reasons, sep="\n  ")


@app.command()
def show(
    id: Annotated[str, Argument(help="An id, a name or an alias.")],
    plugins: Plugins = None,
    format: Annotated[Literal["table", "json"], Option(case_sensitive=False)] = "table",
) -> None:
    """One algorithm, with its settings."""
    entry = load().get(id)
    from ..benchmarks import implementation
    from ..benchmarks.suites import tunings

    settings, tuned = implementation(entry).Settings.describe(), tunings(entry.id)
    if format == "json":
        details = {"settings": settings, "tuned": tuned}
        print_json(entry.model_dump(mode="json") | _summary(entry) | details)
        return
    out = console()
    out.print(entry.name, style="bold")
    out.print(entry.summary)
    for heading, lines in _sections(entry).items():
        if lines:
            out.print(f"\n{heading}", style="bold")
            out.print(*(f"  {line}" for line in lines), sep="\n")
    out.print("\nSettings", style="bold")
    print_table([row | {"default": json.dumps(row["default"])} for row in settings])
    for row in tuned:
        values = " ".join(f"{name}={value}" for name, value in row["settings"].items())
        out.print(f"Tuned for {', '.join(row['tasks'])}: {values}")


@app.command()
def tasks(plugins: Plugins = None, format: Format = "table") -> None:
    """The tasks and suites that are built in, or that plugins add."""
    from ..benchmarks import list_suites, list_tasks

    if format == "table":
        rows = [row | {"offers": ", ".join(row["offers"])} for row in list_tasks()]
        print_table(rows, title="Tasks", numbers=("limit", "steps"))
        print_table(list_suites(), title="Suites")
    elif format == "json":
        print_json({"tasks": list_tasks(), "suites": list_suites()})
    else:
        print_data(list_tasks(), format)


@app.command()
def graph(
    out: Annotated[Path, Option(help="A .svg, .png, .dot, .graphml or .json file.")],
    by: Annotated[str, Option(help="class, approach, basis, model or family.")] = "class",
    plugins: Plugins = None,
) -> None:
    """Write the classification graph."""
    from ..registry.graph import write

    write(load(), out, by)
    console(stderr=True).print(f"The graph is in {out}")


def _summary(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "name": entry.name,
        "approach": entry.approach,
        "basis": entry.basis,
        "model": entry.model,
        "parents": [parent.id for parent in entry.parents],
        "implementation": entry.implementation,
    }


def _sections(entry: Entry) -> dict[str, list[str]]:
    labels = []
    for axis, label in entry.labels:
        labels.append(f"{axis}: {label.value} ({entry.provenance(axis)}). {label.reason}")  # pyright: ignore[reportArgumentType]
        labels += [f"  Disputed: {label.dissent}"] if label.dissent else []
    work = entry.citation
    return {
        "Code": [entry.implementation],
        "Labels": labels,
        "Facets": [f"{name}: {value}" for name, value in entry.facets],
        "Needs": [f"{name}: {', '.join(sorted(values))}" for name, values in entry.needs],
        "Parents": [f"{parent.id}: {parent.change}" for parent in entry.parents],
        "Update": [*entry.update],
        "Departures": [*entry.departures],
        "Notes": [*entry.notes],
        "Citation": [f"{', '.join(work.authors)} ({work.year}). {work.title}."] if work else [],
    }
