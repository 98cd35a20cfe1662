import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rlatlas.algorithms.core import Batch, WeightVector, fisher
from rlatlas.algorithms.core.kfac import backpropagate
from rlatlas.registry import InputError
from support import LINE, Counter, batch_of, linear, quick, set_layer, snapshot, spy_task, task_of

PLANE = Box(-1, 1, (2,))


def rollout_of(**columns):
    """One environment's successive steps."""
    return Batch(**{name: x.unsqueeze(2) for name, x in vars(batch_of(**columns)).items()})


def change_in(module, step):
    before = WeightVector(module).get()
    step()
    return (WeightVector(module).get() - before)[0]


@seed(1000)
@settings(max_examples=12, deadline=None, database=None)
@given(
    st.sampled_from([Discrete(3), PLANE]),
    st.sampled_from([(), (5,), (20, 7)]),
    st.sampled_from(["relu", "tanh"]),
)
def test_the_fisher_matrix_is_the_hessian_of_the_divergence(actions, hidden, activation):
    torch.manual_seed(1000)
    task, _ = spy_task(PLANE, actions)
    actor = quick(
        "natural-pg", task, seeds=[1000, 1001], hidden=hidden, activation=activation
    ).actor
    theta, obs = WeightVector(actor), torch.randn(2, 9, 2)
    theta.set(0.4 * torch.randn_like(theta.get()))
    with torch.no_grad():
        old, v = actor(obs), torch.randn_like(theta.get())
    kl = old.kl(actor(obs)).mean(-1).sum()
    slope = torch.cat(torch.autograd.grad(kl, [*actor.parameters()], create_graph=True), 1)
    expected = theta.gradient(slope * v)
    torch.testing.assert_close(fisher(actor, obs)(v), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("feature", [0.0, 10.0])
@pytest.mark.parametrize("percent", [1, 50, 90])
def test_the_natural_gradient_of_a_bandit_is_one_however_it_is_parameterised(percent, feature):
    """The plain gradient in the log-odds is p(1 − p), and a large feature would magnify it."""
    agent, p = linear("natural-pg", task_of(Counter), damping=0, cg_iterations=1), percent / 100
    set_layer(agent.actor.network, [0.0, 0.0], [math.log(p / (1 - p)), 0.0])
    batch = batch_of(
        obs=[[feature]] * 100,
        action=[0] * percent + [1] * (100 - percent),
        advantage=[1 - p] * percent + [-p] * (100 - percent),
        old_log_prob=[math.log(p)] * percent + [math.log(1 - p)] * (100 - percent),
    )
    agent.improve(batch)
    first, second = agent.actor(batch.obs).logits[0, 0].tolist()
    moved = first - second - math.log(p / (1 - p))
    assert moved / agent.settings.step_size == pytest.approx(1, abs=1e-4)


def test_a_tabular_natural_step_adds_the_advantage_to_each_logit():
    task, _ = spy_task(Discrete(2), Discrete(3))
    agent = linear("natural-pg", task, damping=1e-4, step_size=1)
    counts = torch.tensor([[1, 2, 7], [10, 15, 5]])
    policy = counts / counts.sum(-1, keepdim=True)
    set_layer(agent.actor.network, *policy.log().tolist(), [0.0] * 3)
    q = torch.tensor([[3.0, -1, 0], [0, 1, 2]])
    advantage = q - (policy * q).sum(-1, keepdim=True)
    pairs = torch.arange(6).repeat_interleave(counts.flatten())[None]
    state, action = pairs // 3, pairs % 3
    batch = Batch(
        obs=torch.eye(2)[state],
        action=action,
        advantage=advantage[state, action],
        old_log_prob=policy.log()[state, action],
    )
    agent.improve(batch)
    moved = agent.actor(torch.eye(2)[None]).logits[0] - policy.log()
    torch.testing.assert_close(moved - moved[:, :1], q - q[:, :1], rtol=0, atol=0.03)


def three_steps(lam, **changes):
    """V(s) = s, through the states 0.5, 1, 1.5 and 2, so δ = (1.4, 0.35, 2.3)."""
    agent = linear("gae", task_of(Counter), gae_lambda=lam)
    set_layer(agent.critic, [1.0], [0.0])
    states = [[0.5], [1.0], [1.5], [2.0]]
    rollout = rollout_of(
        obs=states[:-1], next_obs=states[1:], reward=[1.0, 0.0, 2.0], action=[0] * 3, **changes
    )
    returns = agent.prepare(rollout).returns
    return rollout.advantage.flatten().tolist(), returns[0].tolist()


@pytest.mark.parametrize(
    ("lam", "expected"),
    [(0.5, [2.02325, 1.385, 2.3]), (0, [1.4, 0.35, 2.3]), (1, [3.578, 2.42, 2.3])],
)
def test_gae_decays_the_advantage_but_fits_its_critic_to_the_discounted_return(lam, expected):
    advantage, returns = three_steps(lam)
    assert advantage == pytest.approx(expected, abs=1e-5)
    assert returns == pytest.approx([4.078, 3.42, 3.8], abs=1e-5)


@pytest.mark.parametrize(("discount", "expected"), [(0.9, [1.5575, 0.35]), (0.0, [0.95, -1])])
def test_gae_stops_at_any_end_but_bootstraps_at_a_time_limit(discount, expected):
    advantage, _ = three_steps(0.5, ended=[False, True, False], discount=[0.9, discount, 0.9])
    assert advantage[:2] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("unit", [1.0, 50.0])
def test_gae_moves_its_critic_towards_the_best_fit_as_far_as_the_region_reaches(unit):
    """A line fits exactly, and the step covers √(2ε) = 0.2 of the way to it."""
    agent = linear("gae", task_of(Counter), value_region=0.02, damping=1e-3, calibration=0.1)
    set_layer(agent.critic, [0.0], [0.0])
    agent.critic.units.std.fill_(unit)
    batch = batch_of(obs=[[0.0], [1.0], [5.0]], returns=[3.0, 1.0, -7.0])
    agent.evaluate(batch)
    assert agent.critic(batch.obs)[0].tolist() == pytest.approx([0.6, 0.2, -1.4], abs=3e-3)


def test_gae_shortens_a_step_that_would_fit_worse():
    agent = linear("gae", task_of(Counter), value_region=0.02, damping=1e-3)
    set_layer(agent.critic, [0.0], [0.0])
    agent.evaluate(batch_of(returns=[1.06, -0.94]))  # The full step, 0.2, overshoots 0.06.
    assert agent.critic(torch.zeros(1, 1, 1)).item() == pytest.approx(0.1, abs=1e-3)


def signals_with(a, s):
    """One layer's inputs and gradients, whose second moments are these."""
    return [tuple(torch.linalg.cholesky(2 * m).T[None] for m in (a, s))]


@pytest.mark.parametrize(("rate", "eta"), [(0.25, 0.014704), (0.01, 0.01)])
def test_acktr_preconditions_by_both_factors_and_steps_to_the_edge_of_the_region(rate, eta):
    agent = linear("acktr", task_of(Counter), damping=1e-14, momentum=0, learning_rate=rate)
    a, s = torch.tensor([[2.0, 1], [1, 1]]), torch.tensor([[1.0, 0], [0, 4]])
    agent.actor_optimiser.observe(signals_with(a, s))
    # A layer's matrix is stored as [inputs, outputs].
    gradient = torch.tensor([[1.0, 2], [3, 4]]).T.reshape(1, 4)
    moved = change_in(agent.actor, lambda: agent.actor_optimiser.step(gradient))
    assert (-moved / eta).tolist() == pytest.approx([-1, -0.25, 3, 1.25], rel=1e-4)


def test_acktr_has_momentum_which_a_seed_that_must_not_move_keeps():
    agent = linear("acktr", task_of(Counter), damping=1e-14, learning_rate=0.01)
    optimiser = agent.actor_optimiser
    optimiser.observe(signals_with(torch.eye(2), torch.eye(2)))
    moves = [
        change_in(agent.actor, lambda m=mask: optimiser.step(torch.ones(1, 4), where=m))[0]
        for mask in (None, torch.tensor([False]), torch.tensor([True]))
    ]
    assert moves == pytest.approx([-0.001, 0, -0.0019], abs=1e-7)


class Evenly:
    """Draws in the exact proportions of a distribution."""

    def uniform(self, n):
        return (torch.arange(n)[None] + 0.5) / n

    def normal(self, n, width):
        return torch.tensor([1.0, -1.0]).repeat(n // 2)[None, :, None].expand(1, n, width)


def factors_after(action_space, reward, prepare):
    agent = linear("acktr", spy_task(action_space=action_space)[0])
    agent.random = Evenly()
    action = prepare(agent.actor)
    agent.schedule(rollout_of(obs=[[2.0]] * 10, action=[action] * 10, reward=[reward] * 10))
    layers = agent.actor_optimiser.factors + agent.critic_optimiser.factors
    return [torch.kron(a[0], s[0]) for a, s in layers]


INPUTS = torch.tensor([[4.0, 2], [2, 1]])


@pytest.mark.parametrize("reward", [1.0, -100.0])
def test_in_one_state_acktrs_factors_are_the_exact_fisher_whatever_the_advantage(reward):
    p = torch.tensor([0.1, 0.2, 0.7])

    def softmax(actor):
        set_layer(actor.network, [0.0] * 3, p.log().tolist())
        return 0

    actor, critic = factors_after(Discrete(3), reward, softmax)
    torch.testing.assert_close(actor, torch.kron(INPUTS, p.diag() - p.outer(p)))
    torch.testing.assert_close(critic, INPUTS)


def test_acktr_gives_a_gaussians_spread_a_block_of_its_own():
    task, _ = spy_task(action_space=PLANE)
    agent = linear("acktr", task)
    agent.actor.log_std.detach().fill_(math.log(0.5))
    agent.prepare(rollout_of(obs=[[2.0]] * 4000))
    (one, spread), (_, mean) = agent.actor_optimiser.factors
    torch.testing.assert_close(one * spread, 2 * torch.eye(2)[None], rtol=0, atol=0.5)
    torch.testing.assert_close(mean, 4 * torch.eye(2)[None], rtol=0, atol=0.5)


def test_acktr_has_the_networks_of_a2c():
    ours, parents = (quick(name, "CartPole-v1").actor.network for name in ("acktr", "a2c"))
    assert ours.activation == parents.activation


def test_acktrs_factors_are_running_means():
    optimiser = linear("acktr", task_of(Counter), factor_decay=0.6).actor_optimiser
    means = []
    for size in 1, 3, 7:
        optimiser.observe(signals_with(size * torch.eye(2), torch.eye(2)))
        means.append(optimiser.factors[0][0][0, 0, 0].item())
    assert means == pytest.approx([1, 2, 4])


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_the_signals_of_the_layers_multiply_to_the_gradient(activation):
    torch.manual_seed(1000)
    network = quick("acktr", "CartPole-v1", hidden=(7, 5), activation=activation).critic
    obs, slope = torch.randn(1, 6, 4), torch.randn(1, 6, 1)
    layers = [(x.mT @ g).flatten(1) for x, g in backpropagate(network, obs, slope)]
    expected = WeightVector(network).gradient(network(obs) * slope[..., 0])
    torch.testing.assert_close(torch.cat(layers, 1), expected)


def interpolating(q_slope, **settings):
    """a ~ N(0, 1) and Q = q_slope · a. V is 0 and each step is an episode that pays a, so Â = a."""
    agent = linear("ipg", spy_task(action_space=LINE)[0], **settings)
    set_layer(agent.actor.network, [0.0], [0.0])
    set_layer(agent.critic, [0.0], [0.0])
    set_layer(agent.q, [0.0], [q_slope], [0.0])
    return agent


def gradient_in_the_mean(agent, actions):
    n, seen = len(actions), []
    rollout = rollout_of(
        action=[[a] for a in actions], reward=actions, discount=[0.0] * n, ended=[True] * n
    )
    agent.natural = lambda gradient, _: seen.append(gradient) or gradient
    agent.improve(agent.prepare(rollout))
    return seen[0][0, -1].item()


@pytest.mark.parametrize("control_variate", [False, True])
@pytest.mark.parametrize(("nu", "expected"), [(0, 1), (0.2, 1.4), (1, 3)])
def test_ipg_takes_on_a_share_of_a_wrong_critics_bias(nu, expected, control_variate):
    agent = interpolating(3.0, nu=nu, control_variate=control_variate)
    assert gradient_in_the_mean(agent, [1.0, -1.0]) == pytest.approx(expected)


@pytest.mark.parametrize("actions", [[0.3], [2.0, -0.5], [0.1, 0.2, 1.5]])
def test_with_a_right_critic_ipgs_control_variate_leaves_no_noise(actions):
    assert gradient_in_the_mean(interpolating(1.0), actions) == pytest.approx(1)


def test_ipg_centres_the_advantage_but_keeps_its_size():
    agent = interpolating(3.0, nu=0.5, control_variate=False)
    assert gradient_in_the_mean(agent, [3.0, -1.0]) == pytest.approx(0.5 * 4 + 0.5 * 3)


def test_ipg_fits_q_to_its_target_at_the_current_policys_mean():
    agent = interpolating(1.0)
    set_layer(agent.actor.network, [0.0], [0.5])
    set_layer(agent.target_q.lagged, [0.0], [4.0], [0.0])
    assert agent.q_loss(batch_of(action=[[0.8]])).item() == pytest.approx((1 + 0.9 * 2 - 0.8) ** 2)


@pytest.mark.parametrize("states", ["fresh", "replayed"])
def test_ipg_learns_q_from_replay_and_climbs_it_at_the_chosen_states(states):
    agent = quick("ipg", "Pendulum-v1", steps=128, states=states, normalise=False)
    before, seen, improve = snapshot(agent), [], agent.improve
    agent.improve = lambda batch: (seen.append(batch), improve(batch))
    list(agent.train())
    assert all(snapshot(agent)[k] != before[k] for k in ("q.weight", "target_q.lagged.weight"))
    old = torch.isin(seen[-1].states[..., 2], seen[0].obs[..., 2])
    assert old.any() == (states == "replayed")


def test_acktr_refuses_a_layer_whose_factor_would_take_minutes_to_invert():
    task, _ = spy_task(Box(0, 255, (64, 64, 3), np.uint8))
    with pytest.raises(InputError, match=r"at most 4,096 .* not 12,288"):
        linear("acktr", task)
