"""Prints what a step of each stacking algorithm costs with its general defaults, as a table."""

import sys
import time

import torch

from ...registry import Entry, load, misfit
from ..agents import implementation, make_agent, settings_for
from ..tasks import get_task
from .tables import print_table

SEEDS = 10
SECONDS = 1.5
# The first of these that fits is an algorithm's task.
TASKS = "CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "inventory"


def cost(entry: Entry, task: str, seeds: int) -> tuple[float, float]:
    """Microseconds for a step of all the seeds, and batches for a step, once updates have begun."""
    general = dict(settings_for(entry, get_task(task), {}, tuned=False))
    agent = make_agent(entry, task, range(1000, 1000 + seeds), steps=10_000_000, settings=general)
    clock, loop = agent.run.clock, agent.train()
    while clock.batches < 3:  # The warm-up is over, and the kernels are loaded.
        next(loop)
    start, steps, batches = time.process_time(), clock.steps, clock.batches
    while (seconds := time.process_time() - start) < SECONDS:
        next(loop)
    steps, batches = clock.steps - steps, clock.batches - batches
    return 1e6 * seconds / steps, batches / steps


def main(*names: str) -> None:
    torch.set_num_threads(1)
    rows = []
    for entry in map(load().get, names) if names else load():
        samples = "samples" in entry.needs.access
        if samples and implementation(entry).stacks:
            task = next(name for name in TASKS if not misfit(entry, get_task(name).traits))
            (alone, _), (stack, batches) = (cost(entry, task, seeds) for seeds in (1, SEEDS))
            # Overhead is paid once for a stack, so what grows with the seeds is work on numbers.
            arithmetic = (1 - alone / stack) * SEEDS / (SEEDS - 1)
            figures = round(1 / batches), f"{stack / SEEDS:.3g}", f"{arithmetic:.0%}"
            rows.append([entry.id, task, *figures])
    print_table(["Algorithm", "Task", "Steps a batch", "µs a step and seed", "Arithmetic"], *rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
