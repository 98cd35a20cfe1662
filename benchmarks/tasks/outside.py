"""Tasks made from Gymnasium environments: by id, or from any callable."""

import functools
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from ...algorithms.core import Task
from ...algorithms.core.spaces import Observations, actions_of
from ...registry import InputError
from ..errors import explain
from ..user_files import Call
from .own_models import models_of, validate, wrappers

# The limit for an environment that states none: a policy that never finishes must still be scored.
CAP = 1000


def from_callable(make_env: Callable[[], Any], *, name: str, version: str, **details: Any) -> Task:
    """The task of the environments that `make_env` returns.

    Stored results are reused while `name` and `version` stay the same. `details` are other
    fields of the `Task`.
    """
    try:
        env, other = make_env(), make_env()
    except Exception as error:
        raise InputError(f"task {name} cannot be made: {explain(error)}") from error
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"task {name} gave {type(env).__name__}, not a Gymnasium environment")
    with closing(env), closing(other):
        if env.unwrapped is other.unwrapped:
            raise InputError(f"task {name} must make a new environment each time that it is called")
        for space in "observation_space", "action_space":
            if not hasattr(env, space):
                raise InputError(f"the environment of task {name} has no {space}")
        limits = [
            layer._max_episode_steps for layer in wrappers(env) if isinstance(layer, TimeLimit)
        ]
        fields = {
            "observations": Observations(env.observation_space),
            "actions": actions_of(env.action_space),
            "limit": min(limits, default=CAP),
            "capped": not limits,
            **models_of(env),
        }
    task = Task(name=name, make_env=make_env, version=version, **fields | details)
    if not task.simulated:
        validate(task)
    return task


def from_id(env_id: str, arguments: dict[str, Any], **details: Any) -> Task:
    """The task of a registered Gymnasium environment."""
    options = {"disable_env_checker": True, **arguments}
    make_env = functools.partial(_make, gymnasium.spec(env_id), **options)
    name = Call(env_id, arguments).label
    # The id holds its own version, which another release of Gymnasium does not change.
    return from_callable(make_env, name=name, version="", **details)


def _make(spec: EnvSpec, **options: Any) -> gymnasium.Env:
    if ".mujoco." in str(spec.entry_point):
        # Left alone, MuJoCo repeats a warning for each copy, and logs it in the working folder.
        with suppress(ImportError):  # Gymnasium says what to install.
            import_module("mujoco").set_mju_user_warning(warnings.warn)
    return gymnasium.make(spec, **options)
