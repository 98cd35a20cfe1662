import itertools
import math

import gymnasium
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from rlatlas.algorithms.core import StochasticActor
from support import Counter, batch_of, gradients, linear, quick, set_layer, spy_task, task_of


def bandit(name, p, **settings):
    """One state, and the first of two actions has the probability p."""
    agent = linear(name, task_of(Counter), **settings)
    set_layer(agent.actor.network, [0.0, 0.0], [math.log(p / (1 - p)), 0.0])
    return agent


def probability(agent):
    return agent.actor(torch.zeros(1, 1, 1)).logits.softmax(-1)[0, 0, 0].item()


@pytest.mark.parametrize(("baseline", "variance"), [(0.0, 0.0625), (0.5, 0.0)])
def test_a_baseline_changes_the_variance_of_reinforce_but_not_its_mean(baseline, variance):
    agent = bandit("reinforce", 0.5)
    set_layer(agent.critic, [0.0], [baseline])
    seen = gradients(agent.actor_optimiser)
    for action, reward in enumerate([1.0, 0.0]):
        agent.improve(batch_of(action=[action], returns=[reward], time=[0], ended=[True]))
    ascent = -torch.tensor(seen)[:, 2]
    assert ascent.mean() == pytest.approx(0.25)
    assert ascent.var(correction=0) == pytest.approx(variance)


class ThreeSteps(gymnasium.Env):
    """Shows the time, one-hot. Step t pays rewards[t][action]."""

    observation_space, action_space = Discrete(4), Discrete(2)

    def __init__(self, rewards):
        self.rewards = rewards

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return self.t, self.rewards[self.t - 1][action], self.t == 3, False, {}


def ascent_after(actions, rewards, logits):
    """REINFORCE's step in the first logit of each time, after one real episode with no baseline."""
    agent = linear("reinforce", task_of(ThreeSteps, rewards), episodes=1)
    set_layer(agent.critic, *[[0.0]] * 5)
    set_layer(agent.actor.network, *([x, 0.0] for x in [*logits, 0.0, 0.0]))
    script = iter(actions)
    agent.explore = lambda obs: torch.tensor([[next(script)]])
    seen = gradients(agent.actor_optimiser)
    next(agent.train())
    return -torch.tensor(seen[0][0:6:2])


def test_reinforce_weighs_each_step_by_its_discounted_return():
    ascent = ascent_after([0, 0, 0], [[1, 0], [0, 0], [2, 0]], [0.0] * 3)
    assert ascent / 0.5 == pytest.approx([2.62, 1.62, 1.62])


def test_reinforce_over_every_episode_is_the_exact_gradient():
    rewards, logits = [[1, 0], [-1, 0.5], [2, 3]], [0.3, -0.7, 1.1]
    p = torch.tensor(logits).sigmoid()
    exact = 0.9 ** torch.arange(3) * p * (1 - p) * torch.tensor([a - b for a, b in rewards])
    expected = sum(
        torch.where(torch.tensor(actions) == 0, p, 1 - p).prod()
        * ascent_after(actions, rewards, logits)
        for actions in itertools.product([0, 1], repeat=3)
    )
    assert expected == pytest.approx(exact.tolist(), abs=1e-6)


def test_reinforce_learns_only_between_episodes():
    agent = quick("reinforce", "CartPole-v1", steps=300)
    seen, schedule = [], agent.schedule
    agent.schedule = lambda batch: (seen.append(batch), schedule(batch))
    list(agent.train())
    assert len(seen) > 1
    assert all((batch.time == 0).sum() == batch.ended.sum() == 4 for batch in seen)


def trpo_step(p, **settings):
    """Ten samples in the policy's own proportions make the expectations exact."""
    agent = bandit("trpo", p, damping=0, **settings)
    first = round(10 * p)
    batch = batch_of(
        action=[0] * first + [1] * (10 - first),
        advantage=[1 - p] * first + [-p] * (10 - first),
        old_log_prob=[math.log(p)] * first + [math.log(1 - p)] * (10 - first),
    )
    agent.improve(batch)
    return probability(agent)


def test_trpo_takes_the_full_natural_step_when_it_keeps_the_bound():
    assert trpo_step(0.5) == pytest.approx(0.570243, abs=1e-5)


def test_trpo_halves_a_step_that_breaks_the_bound():
    assert trpo_step(0.1) == pytest.approx(0.123302, abs=1e-5)


def test_trpo_keeps_the_old_policy_if_no_step_will_do():
    assert trpo_step(0.1, backtracks=1) == pytest.approx(0.1, abs=1e-7)


def test_trpo_moves_a_gaussian_spread_and_keeps_its_bound_for_every_seed():
    task, _ = spy_task(action_space=Box(-1, 1, (2,)))
    agent = quick("trpo", task, seeds=[1000, 1001, 1002], steps=64)
    old = StochasticActor(agent.run, agent.settings)
    old.load_state_dict(agent.actor.state_dict())
    (rollout,) = agent.experience.batches(agent.explore)
    agent.schedule(rollout)
    kl = old(rollout.obs).kl(agent.actor(rollout.obs)).flatten(1).mean(1)
    assert ((kl > 0.001) & (kl <= 0.01)).all()
    assert agent.actor.log_std.ne(0).all()


@pytest.mark.parametrize(
    ("ratio", "advantage", "objective", "slope"),
    [(1.5, 1.0, 1.2, 0), (0.5, 1.0, 0.5, 1), (1.5, -1.0, -1.5, -1), (0.5, -1.0, -0.8, 0)],
)
def test_ppo_clips_only_where_that_is_pessimistic(ratio, advantage, objective, slope):
    agent = bandit("ppo", 0.5)
    batch = batch_of(action=[0], advantage=[advantage], old_log_prob=[math.log(0.5 / ratio)])
    assert -agent.improve_policy(batch).item() == pytest.approx(objective)
    seen = gradients(agent.actor_optimiser)
    agent.improve(batch)
    assert -seen[0][2] == pytest.approx(slope * ratio * 0.5)


def test_ppo_keeps_the_old_policy_for_all_its_epochs():
    agent = quick("ppo", "CartPole-v1", steps=64)
    moves, improve = [], agent.improve

    def watch(batch):
        log_ratio = agent.actor(batch.obs).log_prob(batch.action) - batch.old_log_prob
        moves.append(log_ratio.abs().max().item())
        improve(batch)

    agent.improve = watch
    next(agent.train())
    assert len(moves) == 8
    assert moves[0] < 1e-6 < min(moves[1:])


def test_ppo_can_reward_entropy():
    agent = bandit("ppo", 0.5, entropy_weight=0.1)
    batch = batch_of(action=[0], advantage=[0.0], old_log_prob=[math.log(0.5)])
    assert -agent.improve_policy(batch).item() == pytest.approx(0.1 * math.log(2))


def test_the_first_actions_have_the_initial_spread():
    agent = linear("ppo", "Pendulum-v1", initial_std=0.25)
    assert agent.explore(torch.zeros(1, 4000, 3)).std().item() == pytest.approx(0.25, rel=0.05)
