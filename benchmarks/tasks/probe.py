"""A short trial of an outside environment, before any training."""

import logging
import math
from contextlib import closing
from dataclasses import replace

import numpy as np

from ...algorithms.core import Task
from ...algorithms.core.environments import environments
from ...algorithms.core.random import Random
from ...registry import InputError
from ..errors import explain
from ..fingerprints import fingerprint

STEPS = 20
# A network cannot reach the values of larger rewards within a usual budget.
LARGE_REWARD = 100
log = logging.getLogger(__name__)


def probed(task: Task) -> Task:
    """The task, once it is seen to step, with a scale for its rewards and a new version.

    The version covers what it did. That notices changes that its source does not show, as in
    a file of parameters that it reads.
    """
    if task.scored_on:
        other = probed(task.scored_on)
        task = replace(task, version=fingerprint((), task.version, other.version))
    if task.simulated:
        return task
    try:
        (first, typical), (second, _) = _trial(task), _trial(task)
    except Exception as error:
        raise InputError(f"task {task.name} cannot be stepped: {explain(error)}") from error
    if LARGE_REWARD < typical < math.inf:
        task = replace(task, reward_scale=1 / 10 ** int(math.log10(typical)))
    if first != second:
        log.warning(
            "warning: %s behaves differently under one seed, so its runs cannot be repeated; "
            "draw its random numbers from self.np_random",
            task.name,
        )
        return task
    return replace(task, version=fingerprint((), task.version, first))


def _trial(task: Task) -> tuple[list[str], float]:
    """What some random steps showed, and the median size of their rewards."""
    random = Random([1000])
    with closing(environments(task, random, 1)) as envs:
        steps = [envs.step(task.actions.sample(random, 1)) for _ in range(STEPS)]
    # Rounded, because the last bits differ between machines that share a result folder.
    seen = [" ".join(f"{x:.4g}" for part in step for x in np.ravel(part)[:1000]) for step in steps]
    return seen, float(np.median([abs(reward) for _, reward, *_ in steps]))
