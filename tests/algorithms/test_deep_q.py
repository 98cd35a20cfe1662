import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

from rlatlas.algorithms.core import Batch, Transitions, project
from rlatlas.benchmarks import make_agent
from rlatlas.registry import InputError
from support import (
    LINE,
    SEED,
    Counter,
    batch_of,
    gradients,
    linear,
    quick,
    set_layer,
    spy_task,
    task_of,
    trained,
)

ORIGIN = torch.zeros(1, 1, 1)
THREE_ATOMS = {"atoms": 3, "v_min": -1, "v_max": 1}


def with_values(name, online, target):
    agent = linear(name, task_of(Counter), error_clip=1)
    set_layer(agent.critic, [0.0, 0.0], online)
    set_layer(agent.target_critic.lagged, [0.0, 0.0], target)
    return agent


@pytest.mark.parametrize(
    ("name", "online", "expected"),
    [("dqn", [2.0, 1.0], 3.7), ("ddqn", [2.0, 1.0], 1.9), ("ddqn", [2.0, 1.5], 1.9)],
)
def test_the_target(name, online, expected):
    agent = with_values(name, online, target=[1.0, 3.0])
    error = abs(expected - 2)
    huber = 0.5 * error**2 if error < 1 else error - 0.5
    assert agent.evaluate_policy(batch_of(action=[0])).item() == pytest.approx(huber, abs=1e-6)


def test_double_dqn_is_dqn_while_the_target_is_fresh():
    agents = [with_values(name, [2.0, 1.0], [2.0, 1.0]) for name in ("dqn", "ddqn")]
    assert torch.equal(*(agent.evaluate_policy(batch_of(action=[0, 1])) for agent in agents))


def test_dqn_clips_the_slope_of_a_large_error():
    agent = with_values("dqn", [0.0, 0.0], [0.0, 0.0])
    seen = gradients(agent.critic_optimiser)
    agent.schedule(batch_of(action=[0], reward=[5.0]))
    assert seen == [[0, 0, -1, 0]]


def test_dqn_holds_its_target_still_and_then_copies_it():
    agent = linear("dqn", task_of(Counter), target_period=4)
    target, first = agent.target_critic.lagged.weight, agent.critic.weight.detach().clone()
    for _ in range(3):
        agent.schedule(batch_of(action=[0]))
        assert torch.equal(target, first)
    agent.schedule(batch_of(action=[0]))
    assert torch.equal(target, agent.critic.weight)
    assert not torch.equal(target, first)


def test_dqn_learns_from_old_transitions():
    agent = linear("dqn", task_of(Counter, 1000), envs=1, warmup=50, updates_per_step=1)
    seen, loop = [], agent.train()
    agent.schedule = seen.append
    while not seen:
        next(loop)
    assert seen[0].obs.min() < 5 and seen[0].obs.max() > 45


def overestimates(name):
    """Each seed's greedy value, less the best possible, where no action matters."""
    # Rewards are uniform on [0, 1) and never end, so every true value is 0.5 / (1 − γ) = 5.
    task, _ = spy_task(Box(-1, 1, (8,)), Discrete(10))
    # Small batches and rare copies give the two networks different errors, as the method needs.
    noisy = {"batch_size": 8, "target_period": 150, "learning_rate": 0.01, "anneal": False}
    settings = noisy | {"gamma": 0.9, "hidden": (32,), "envs": 4, "updates_per_step": 0.5}
    agent = trained(make_agent(name, task, range(SEED, SEED + 5), steps=12_000, settings=settings))
    states = np.random.default_rng(SEED).uniform(-1, 1, (5, 500, 8))
    return agent.critic(agent.run.encoder.encode(states)).detach().amax(-1).mean(-1) - 5


@pytest.mark.learning
def test_double_dqn_overestimates_less_than_dqn():
    single, double = (overestimates(name).median() for name in ("dqn", "ddqn"))
    assert single > 1
    assert abs(double) < single / 2


def remember(agent, rewards, ended=(), **notes):
    """Store steps of one environment, from state t to t + 1, with the first action."""
    for t, reward in enumerate(rewards):
        step = {"obs": [[float(t)]], "next_obs": [[t + 1.0]], "ended": [t in ended]}
        extra = {name: [column[t]] for name, column in notes.items()}
        batch = batch_of(**({"action": [0], "reward": [reward]} | step | extra))
        agent.experience.memory.add(Transitions(**{k: x.numpy() for k, x in vars(batch).items()}))


def priorities(agent):
    return agent.memory.trees.masses[0, :4] ** (1 / agent.settings.priority_exponent)


def per_with_errors(errors, **settings):
    """PER with Q = 0, which has replayed transitions with these rewards once."""
    agent = linear("per", task_of(Counter), envs=1, **settings)
    for critic in agent.critic, agent.target_critic.lagged:
        critic.weight.detach().zero_()
    seen = gradients(agent.critic_optimiser)
    remember(agent, errors)
    agent.schedule(agent.experience.memory.sample())
    return agent, seen


def test_per_replays_by_error_and_weights_the_bias_away():
    agent, seen = per_with_errors(
        [1.0, -4.0, 9.0], priority_exponent=0.5, correction=1, batch_size=600
    )
    batch = agent.experience.memory.sample()
    assert batch.slot[0].bincount().tolist() == pytest.approx([100, 200, 300], abs=1)
    assert batch.weight[0] == pytest.approx(1 / (batch.slot[0] + 1), abs=1e-5)
    agent.schedule(batch)
    uniform, prioritised = seen
    assert uniform == pytest.approx([-14 / 3, 0, -2, 0], abs=0.03)
    assert prioritised == pytest.approx([x / 2 for x in uniform], abs=0.03)


def test_per_rewrites_only_what_it_replays_and_puts_new_steps_first():
    agent, _ = per_with_errors([1.0, -4.0, 9.0])
    remember(agent, [0.0])
    assert priorities(agent) == pytest.approx([1, 4, 9, 9], abs=1e-4)
    set_layer(agent.critic, [0.0, 0.0], [1.0, 1.0])
    agent.schedule(batch_of(action=[0, 0], reward=[1.0, -4.0], slot=[0, 1]))
    assert priorities(agent) == pytest.approx([0, 5, 9, 9], abs=1e-4)
    assert priorities(agent)[0] > 0


def test_per_without_priorities_is_double_dqn():
    agent, _ = per_with_errors([1.0, -4.0, 9.0], priority_exponent=0, batch_size=6)
    batch = agent.experience.memory.sample()
    assert batch.slot[0].bincount().tolist() == [2, 2, 2] and batch.weight.eq(1).all()
    batch = batch_of(action=[0], slot=[0])
    losses = (
        with_values(x, [2.0, 1.0], [1.0, 3.0]).evaluate_policy(batch) for x in ("per", "ddqn")
    )
    assert torch.equal(*losses)


def set_streams(network, value, advantages):
    """Make a linear dueling network give these outputs in every state."""
    set_layer(network.value, [0.0] * len(value), value)
    set_layer(network.advantage, [0.0] * len(advantages), advantages)


@pytest.mark.parametrize("offset", [0.0, 10.0])
def test_dueling_adds_centred_advantages_to_the_value(offset):
    agent = linear("dueling-dqn", spy_task(LINE, Discrete(3))[0])
    set_streams(agent.critic, [1.0], [1 + offset, 2 + offset, 6 + offset])
    assert agent.critic(ORIGIN).flatten().tolist() == pytest.approx([-1, 0, 4])
    seen = gradients(agent.critic_optimiser)
    agent.schedule(batch_of(action=[0], reward=[-2.0], discount=[0.0]))  # An error of 1.
    assert seen[0] == pytest.approx([0, 1, 0, 0, 0, 2 / 3, -1 / 3, -1 / 3])


def test_dueling_streams_have_their_own_hidden_units_and_keep_rows_apart():
    critic = quick("dueling-dqn", "CartPole-v1", hidden=(8, 6)).critic
    sizes = critic.trunk.sizes, critic.value.sizes, critic.advantage.sizes
    assert sizes == ((4, 8), (8, 3, 1), (8, 3, 2))
    states = torch.linspace(-2, 2, 20).view(1, 5, 4)
    torch.testing.assert_close(critic(states)[:, :1], critic(states[:, :1]))


def logs(*masses):
    return torch.tensor(masses).log().flatten().tolist()


# The first action is the better by its mean, 0.1 against −0.2, but not by its top atom.
NEXT_MASSES = logs([0.2, 0.5, 0.3], [0.55, 0.1, 0.35])


@pytest.mark.parametrize(
    ("reward", "discount", "expected"),
    [(0.5, 0.5, [0, 0.45, 0.55]), (0.25, 0.0, [0, 0.75, 0.25]), (-1.0, 1.0, [0.7, 0.3, 0])],
    ids=["going on", "terminal", "on the atoms and beyond them"],
)
def test_c51_descends_to_the_projected_target(reward, discount, expected):
    agent = linear("c51", task_of(Counter), **THREE_ATOMS)
    set_layer(agent.critic.network, [0.0] * 6, logs([0.5, 0.25, 0.25], [0.1, 0.1, 0.8]))
    set_layer(agent.target_critic.lagged.network, [0.0] * 6, NEXT_MASSES)
    seen = gradients(agent.critic_optimiser)
    agent.schedule(batch_of(action=[0], reward=[reward], discount=[discount]))
    slopes = np.subtract([0.5, 0.25, 0.25], expected)  # Of the cross-entropy, in the logits.
    assert seen[0][6:] == pytest.approx([*slopes, 0, 0, 0], abs=1e-6)


def test_c51_acts_on_the_mean():
    agent = linear("c51", task_of(Counter), **THREE_ATOMS)
    set_layer(agent.critic.network, [0.0] * 6, NEXT_MASSES)
    assert agent.critic(ORIGIN).flatten().tolist() == pytest.approx([0.1, -0.2], abs=1e-6)
    assert agent.actor.exploit(ORIGIN) == 0


@given(st.integers(1000, 2000), st.integers(2, 60), st.integers(1, 60))
def test_the_projection_shares_signed_masses_by_distance(seed, n, m):
    random = np.random.default_rng(seed)
    masses, values = torch.from_numpy(random.normal(size=(2, 3, 4, m)))
    low, width = torch.from_numpy(random.uniform(0.1, 2, (2, 3, 1, 1)))
    atoms = width * torch.linspace(0, 1, n, dtype=torch.float64) - low
    distances = values.clamp(-low, width - low)[..., None] - atoms[..., None, :]
    shares = (1 - distances.abs() * (n - 1) / width[..., None]).clamp(min=0)
    torch.testing.assert_close(project(masses, values, atoms), (masses[..., None] * shares).sum(-2))


@pytest.mark.parametrize(
    ("rewards", "discounts", "settings", "ends"),
    [
        ([1.0, 1.0], [0.99, 0.99], {}, [0, 100]),
        ([-1.0, -1.0], [0.99, 0.99], {}, [-100, 0]),
        ([0.0, 1.0], [0.99, 0.0], {}, [0, 1]),
        ([0.0] * 99 + [50.0], [0.99] * 100, {}, [0, 99.5]),
        ([-500.0, 2000.0], [0.9, 0.0], {}, [-2750, 2000]),
        ([0.0, 0.0], [0.99, 0.0], {}, [0, 0]),
        ([1.0, 1.0], [1.0, 1.0], {}, [0, 1001]),
        ([-1.0, 1.0], [0.9, 0.9], {"v_max": 3}, [-5.5, 3]),
        ([-1.0, 1.0], [0.9, 0.9], {"v_min": 2}, [2, 5.5]),
    ],
    ids=[
        "gains",
        "costs",
        "a goal",
        "a rare prize",
        "thousands",
        "nothing",
        "undiscounted",
        "v_max",
        "v_min",
    ],
)
def test_c51_finds_its_support_and_never_narrows_it(rewards, discounts, settings, ends):
    agent = linear("c51", task_of(Counter), **settings)
    agent.schedule(batch_of(action=[0] * len(rewards), reward=rewards, discount=discounts))
    agent.schedule(batch_of(action=[0], reward=[0.0]))
    atoms = agent.weights()["actor.critic.support.atoms"]
    assert atoms[0] == pytest.approx(np.linspace(*ends, 51), rel=1e-4, abs=1e-3)
    assert agent.finite()


@given(st.lists(st.tuples(st.integers(-5000, 5000), st.sampled_from([0.0, 0.5, 0.99])), min_size=2))
def test_c51_keeps_the_bellman_mean_while_its_support_grows(steps):
    agent = linear("c51", task_of(Counter), target_period=2)
    for reward, discount in steps[:5]:
        batch = batch_of(action=[0], reward=[float(reward)], discount=[discount])
        agent.schedule(batch)
        mean, atoms = agent.critic.support.mean(agent.backup(batch)), agent.critic.support.atoms
        expected = reward + discount * agent.target_critic(ORIGIN).amax()
        assert abs(mean - expected) <= 1e-5 * atoms.abs().max()


def test_c51_refuses_an_empty_support():
    with pytest.raises(InputError, match="above v_min"):
        linear("c51", task_of(Counter), v_min=1, v_max=1)


def test_rainbow_has_a_double_dueling_target_and_prioritises_by_its_divergence():
    agent = linear("rainbow", task_of(Counter), weight_noise=0, **THREE_ATOMS)
    # The streams combine, atom by atom, to masses (0.2, 0.5, 0.3) and (0.05, 0.125, 0.825).
    first, second = torch.tensor([[0.2, 0.5, 0.3], [0.05, 0.125, 0.825]]).log()
    advantages = (torch.stack([first, second]) + torch.tensor([3.0, -1.0, 0.0])).flatten().tolist()
    set_streams(agent.target_critic.lagged.network, ((first + second) / 2).tolist(), advantages)
    # The online critic prefers the first action, and gives the second even masses.
    set_streams(agent.critic.network, [0.0, 0.0, 0.5], [0.0, 0.0, 1.0, 0.0, 0.0, 0.0])
    batch = batch_of(action=[1], reward=[0.5], discount=[0.5], slot=[2])
    agent.schedule(batch)
    divergence = 0.45 * np.log(3 * 0.45) + 0.55 * np.log(3 * 0.55)
    assert agent.memory.trees.masses[0, :3] == pytest.approx([0, 0, divergence**0.5], abs=1e-5)


@pytest.mark.parametrize("name", ["rainbow", "ape-x"])
@pytest.mark.parametrize(
    ("ended", "expected"), [((), [2.62, 0.729, 3]), ((1,), [1, 0.81, 2])], ids=["whole", "cut"]
)
def test_three_steps_are_replayed_as_one(name, ended, expected):
    agent = linear(name, task_of(Counter), envs=1, batch_size=1)
    remember(agent, [1.0, 0.0, 2.0], ended, value=[0.0] * 3)
    batch = agent.experience.memory.sample()
    assert [x.item() for x in (batch.reward, batch.discount, batch.next_obs)] == pytest.approx(
        expected
    )
    assert batch.weight.shape == batch.slot.shape == (1, 1)


def test_rainbow_with_one_step_and_no_noise_has_the_loss_of_c51_on_a_fresh_target():
    rainbow = linear("rainbow", task_of(Counter), weight_noise=0, **THREE_ATOMS)
    c51 = linear("c51", task_of(Counter), **THREE_ATOMS)
    logits = rainbow.critic.logits(ORIGIN).flatten().tolist()
    for critic in c51.critic, c51.target_critic.lagged:
        set_layer(critic.network, [0.0] * 6, logits)
    batch = batch_of(action=[0, 1], reward=[0.3, -0.4], slot=[0, 1])
    torch.testing.assert_close(rainbow.evaluate_policy(batch), c51.evaluate_policy(batch))


def test_rainbow_noise_is_factorised_and_fresh_and_its_scale_is_learnt():
    agent = linear("rainbow", "CartPole-v1", weight_noise=0.5, **THREE_ATOMS)
    stream = agent.critic.network.advantage
    assert stream.scale.eq(0.5 / 4**0.5).all()
    draws = torch.cat([stream.noise() for _ in range(500)]).view(500, 5, 6)
    assert torch.linalg.matrix_rank(draws, rtol=1e-5).eq(1).all()
    # A bias has f(ε) = ±√|ε|, whose fourth power has mean 1; a Gaussian's would have 3.
    assert draws[:, -1].pow(4).mean() == pytest.approx(1, abs=0.15)
    assert draws.mean(0).abs().max() < 0.2
    target = agent.target_critic.lagged.network.advantage
    assert not torch.equal(target.noise().view(5, 6), draws[0])
    state = [[1.0, -1.0, 2.0, 0.5]]
    agent.schedule(batch_of(action=[0], obs=state, next_obs=state, slot=[0]))
    assert stream.scale.ne(0.25).all()


@pytest.mark.parametrize(("noise", "tried"), [(0.5, {0, 1}), (0, {1})])
def test_rainbow_explores_by_its_noise_alone_and_is_scored_without_it(noise, tried):
    agent = linear("rainbow", task_of(Counter), weight_noise=noise, **THREE_ATOMS)
    set_streams(agent.critic.network, [0.0] * 3, [0.0] * 5 + [0.01])
    assert {agent.actor.exploit(ORIGIN).item() for _ in range(30)} == {1}
    assert {agent.explore(ORIGIN).item() for _ in range(30)} == tried


@pytest.mark.parametrize("ladder", [[0.4], [0.4, 0.047156, 0.005559, 0.000655]])
def test_ape_x_actors_explore_on_a_ladder_that_never_falls(ladder):
    n = len(ladder)
    agent = linear("ape-x", task_of(Counter), envs=n)
    assert agent.epsilons == pytest.approx(ladder, abs=1e-6)
    set_streams(agent.critic, [0.0], [1.0, 0.0])
    agent.worker_critics.refresh()
    agent.run.clock.steps = agent.run.clock.budget - 1
    actions = torch.cat([agent.explore(torch.zeros(1, n, 1)).action for _ in range(1000)])
    assert actions.float().mean(0) == pytest.approx(np.divide(ladder, 2), rel=0.25, abs=0.015)


def test_ape_x_actors_set_the_first_priority_with_their_own_weights():
    agent = linear("ape-x", task_of(Counter), envs=1)
    set_streams(agent.critic, [1.5], [0.0, 1.0])  # Q = (1, 2).
    agent.worker_critics.refresh()
    set_streams(agent.critic, [50.0], [0.0, 0.0])
    noted = agent.workers_act(ORIGIN)
    assert noted.value == 1 + noted.action
    remember(agent, [1.0, 0.0, 2.0], value=[1.0, 7.0, 7.0])
    assert priorities(agent) == pytest.approx([3.078, 0, 0, 0], abs=1e-5)


def test_ape_x_learner_has_a_double_target_and_rewrites_priorities():
    agent = linear("ape-x", task_of(Counter))
    set_streams(agent.critic, [1.5], [2.0, 1.0])
    set_streams(agent.target_critic.lagged, [2.0], [1.0, 3.0])
    loss = agent.evaluate_policy(batch_of(action=[1], slot=[1]))
    assert loss.item() == pytest.approx((1.9 - 1) ** 2 / 2)
    assert priorities(agent) == pytest.approx([0, 0.9, 0, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("task", "part", "copies"),
    [("CartPole-v1", "critic", "worker_critics"), ("Pendulum-v1", "actor", "worker_actors")],
)
def test_ape_x_actors_fetch_weights_once_a_period_at_their_own_times(task, part, copies):
    settings = {"envs": 4, "refresh_period": 10, "updates_per_step": 0.25, "warmup": 0}
    agent = quick("ape-x", task, steps=200, **settings)
    learner = next(getattr(agent, part).parameters())
    workers = next(getattr(agent, copies).stack.parameters())
    history = [(learner.detach().clone(), workers.detach().clone()) for _ in agent.train()]
    ours, theirs = (torch.stack(x)[9:] for x in zip(*history, strict=True))
    changed = (theirs[1:] != theirs[:-1]).any(-1)
    assert changed[:10].sum(0).eq(1).all() and torch.equal(changed[10:], changed[:-10])
    assert changed[:10].any(1).sum() > 1
    assert torch.equal(changed, (theirs[1:] == ours[:-1]).all(-1))


def ape_x_dpg(**settings):
    agent = linear("ape-x", spy_task(LINE, LINE)[0], envs=1, **settings)
    set_layer(agent.critic, [0.0], [2.0], [1.0])  # Q = 2a + 1.
    set_layer(agent.actor, [0.0], [np.arctanh(0.5).item()])
    agent.worker_critics.refresh()
    agent.worker_actors.refresh()
    set_layer(agent.critic, [0.0], [3.0], [0.0])
    set_layer(agent.actor, [0.0], [0.0])
    return agent


def test_ape_x_dpg_actors_act_and_prioritise_with_their_own_weights():
    agent = ape_x_dpg(noise=0.1)
    noted = Batch.stack([agent.workers_act(ORIGIN) for _ in range(300)])
    actions = noted.action.detach()
    assert [actions.mean(), actions.std()] == pytest.approx([0.5, 0.1], abs=0.02)
    torch.testing.assert_close(noted.value, 2 * actions[..., 0] + 1)
    remember(agent, [1.0, 0.0, 2.0], action=[[0.0]] * 3, value=[1.0] * 3)
    assert priorities(agent)[0] == pytest.approx(3.078, abs=1e-5)


def test_ape_x_dpg_learner_bootstraps_from_both_targets_and_climbs_its_critic():
    agent = ape_x_dpg()
    set_layer(agent.target_critic.lagged, [0.0], [1.0], [0.0])
    set_layer(agent.target_actor.lagged, [0.0], [np.arctanh(0.5).item()])
    critic, actor = gradients(agent.critic_optimiser), gradients(agent.actor_optimiser)
    agent.schedule(batch_of(action=[[1.0]], slot=[0]))
    assert critic[0] == pytest.approx([0, 3 - 1.45, 3 - 1.45])
    assert actor[0] == pytest.approx([0, -3])
