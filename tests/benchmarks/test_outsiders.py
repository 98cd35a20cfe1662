"""Fixed controllers and other libraries' agents, under the protocol of the algorithms."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from rlatlas.benchmarks import Outsider, bench, get_task, load_policy, summarise
from rlatlas.benchmarks.policies import Policy
from rlatlas.registry import InputError
from support import EXAMPLES, SEED, Counter, quick, spy_task, task_of, trained

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def run(agent, task, **options):
    agent = agent if isinstance(agent, str) else Outsider(agent, "guest", "1")
    small = {"seeds": 1, "first_seed": SEED, "steps": 50, "episodes": 12, "workers": 1}
    return bench(algorithms=[agent], tasks=[task], out="results", **small | options)


def test_the_optimal_controller_scores_the_optimum():
    runs = run(lambda x: -x @ [1.888586, 3.057108], "lq2")
    assert runs["return"][0] == pytest.approx(get_task("lq2").optimum, rel=1e-3)
    assert (runs.steps[0], runs.outside[0]) == (0, True)
    with pytest.raises(InputError, match="keeps its own"):
        load_policy(runs.file[0])


def test_a_policy_scores_the_same_as_a_controller():
    task = get_task("CartPole-v1")
    agent = trained(quick("ppo", task))
    assert run(Policy(agent, task), task)["return"][0] == agent.score(12).returns[0]


class Remembers:
    """Fails unless it is shown 0, 1, 2 and then starts again."""

    def __init__(self):
        self.expected = 0

    def __call__(self, obs):
        assert obs == self.expected
        self.expected += 1
        return 0


class Resets(Remembers):
    reset = Remembers.__init__


@pytest.mark.parametrize("agent", [Remembers, Resets()])
def test_a_controller_with_a_state_plays_one_fresh_episode_at_a_time(agent):
    assert run(agent, task_of(Counter))["return"].tolist() == [3]


def test_a_controller_works_in_the_tasks_own_spaces():
    shown = Dict(a=Tuple([Discrete(3, start=7), Box(0, 9, (2, 2), np.uint8)]), b=Box(-1, 1, ()))
    task, sent = spy_task(shown, MultiDiscrete([2, 3], start=[5, -1]))
    runs = run(lambda obs: [6, -1] if shown.contains(obs) else None, task)
    assert runs.status[0] == "ok" and sent[-1].tolist() == [6, -1]


@pytest.mark.parametrize(
    ("task", "action"), [("lq2", np.nan), ("lq2", [1, 2]), ("maze", 4), ("maze", 0.5)]
)
def test_what_is_no_action_fails_the_run(task, action):
    assert "which is no action in" in run(lambda _: action, task).reason[0]


def test_a_learner_gets_exactly_its_budget():
    class Greedy:
        def learn(self, env, steps, seed):
            self.steps = 0
            while True:
                env.reset()
                env.step(0)
                self.steps += 1

        def __call__(self, obs):
            return 0 if self.steps == 50 else None

    runs = run(Greedy, "maze")
    assert (runs.status[0], runs.steps[0]) == ("ok", 50)


def test_stable_baselines_is_a_row_of_the_table():
    runs = run(f"{EXAMPLES}/sb3_ppo.py:PPO(n_steps=64)", "CartPole-v1", steps=150, episodes=2)
    (row,) = summarise(runs).itertuples()
    assert (row.algorithm, row.failed, row.steps) == ("sb3_ppo.py:PPO(n_steps=64)", 0, 150)


def test_a_learner_s_environments_share_one_budget():
    class Two:
        def learn(self, env, steps, seed):
            self.shown, envs = [], (env, env.another())
            for each in envs:
                each.reset()
            while True:
                self.shown.extend(int(each.step(0)[0][0]) for each in envs)

        def __call__(self, obs):
            return 0 if self.shown == [1, 1, 2, 2, 3] else None

    runs = run(Two, task_of(Counter), steps=5)
    assert (runs.status[0], runs.steps[0]) == ("ok", 5)
