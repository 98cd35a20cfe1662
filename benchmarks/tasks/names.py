"""From what users call a task to the task: its source, its arguments and how it is scored."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, get_env_id

from ...algorithms.core import Task
from ...registry import InputError, match
from .. import plugins
from ..errors import explain
from ..fingerprints import fingerprint, own_sources
from ..user_files import Call, UserFile
from .built_in import BUILT_IN, REVISION
from .outside import from_callable, from_id

SCORED_WITH = " scored with "


def get_task(name: str | Task) -> Task:
    """The task that a name stands for. An id without a version stands for the newest."""
    if isinstance(name, Task):
        return name
    if not isinstance(name, str) or name.lower().endswith(".py"):
        raise InputError(
            f"a task is a built-in name, a Gymnasium id or file.py:callable, not {name!r}"
        )
    text, _, changes = name.partition(SCORED_WITH)
    call = Call.parse(text)
    task = _from_file(call, call.path) if call.path else _by_name(call)
    if not changes:
        return task
    other = Call.parse(changes if changes.lstrip().startswith("(") else f"({changes})")
    scored_on = get_task(call.target + Call("", call.arguments | other.arguments).brackets)
    spaces = [(each.observations.space, each.actions.space) for each in (task, scored_on)]
    if spaces[0] != spaces[1]:
        raise InputError(f"{task.name} cannot be scored with {changes}, which changes its spaces")
    return replace(
        task,
        name=task.name + SCORED_WITH + other.brackets,
        scored_on=scored_on,
        version=fingerprint((), task.version, scored_on.version),
    )


def plugin_tasks() -> dict[str, Callable[[], Any]]:
    return plugins.tasks(taken=[*BUILT_IN, *gymnasium.registry])


def _by_name(call: Call) -> Task:
    newest = {
        get_env_id(spec.namespace, spec.name, None): env_id
        for env_id, spec in gymnasium.registry.items()
        if spec.version == find_highest_version(spec.namespace, spec.name)
    }
    added = plugin_tasks()
    name = match(call.target, {*BUILT_IN, *gymnasium.registry, *newest, *added}, "task")
    if name in added:
        return _from_plugin(call._replace(target=name), added[name])
    name = newest.get(name, name)
    if name in BUILT_IN and not call.arguments:
        return replace(BUILT_IN[name](), version=REVISION)
    if name not in gymnasium.registry:
        raise InputError(f"task {name} takes no arguments")
    return from_id(name, call.arguments)


def _from_plugin(call: Call, find: Callable[[], Any]) -> Task:
    try:
        function = find()
    except Exception as error:
        raise InputError(f"task {call.target} cannot be imported: {explain(error)}") from error
    task = from_callable(partial(function, **call.arguments), name=call.label, version="")
    module = sys.modules[getattr(function, "func", function).__module__]
    return replace(task, version=fingerprint(own_sources([module])))


def _from_file(call: Call, path: Path) -> Task:
    file = UserFile(path)
    file.get(call.attribute)  # If it is missing, that is the whole message.
    make_env = partial(_make, file, call.attribute, call.arguments)
    task = from_callable(make_env, name=call.label, version="")
    return replace(task, version=file.pin(), origin=file.path)


def _make(file: UserFile, function: str, arguments: dict[str, Any]) -> Any:
    return file.get(function)(**arguments)
