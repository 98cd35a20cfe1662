"""Tasks, the runner, stored results and their tables.

Names are imported on first use, so that reading results never loads torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agents import implementation as implementation
    from .agents import make_agent as make_agent
    from .analysis.per_task import learning_curves as learning_curves
    from .analysis.per_task import summarise as summarise
    from .analysis.report import report as report
    from .analysis.runs import load_runs as load_runs
    from .conformance import check as check
    from .conformance import check_task as check_task
    from .export import export_onnx as export_onnx
    from .imports.importing import import_results as import_results
    from .outsiders import Outsider as Outsider
    from .plugins import add_plugin as add_plugin
    from .policies import load_policy as load_policy
    from .runner import bench as bench
    from .runner import dry_run as dry_run
    from .runner import train as train
    from .scaffold import new_plugin as new_plugin
    from .suites import list_suites as list_suites
    from .tasks import get_task as get_task
    from .tasks import list_tasks as list_tasks
    from .tuning import tune as tune
    from .verification import verify as verify

_MODULES = {
    "implementation": "agents",
    "make_agent": "agents",
    "check": "conformance",
    "check_task": "conformance",
    "export_onnx": "export",
    "Outsider": "outsiders",
    "add_plugin": "plugins",
    "new_plugin": "scaffold",
    "load_policy": "policies",
    "learning_curves": "analysis.per_task",
    "load_runs": "analysis.runs",
    "summarise": "analysis.per_task",
    "report": "analysis.report",
    "import_results": "imports.importing",
    "dry_run": "runner",
    "tune": "tuning",
    "verify": "verification",
    "bench": "runner",
    "train": "runner",
    "list_suites": "suites",
    "get_task": "tasks",
    "list_tasks": "tasks",
}
__all__ = sorted(_MODULES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
