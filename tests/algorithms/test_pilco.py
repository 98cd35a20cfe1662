from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rlatlas.algorithms.core import minimise
from rlatlas.algorithms.core.spaces import Observations
from rlatlas.algorithms.learned_models.coverage import covering
from rlatlas.algorithms.learned_models.gaussian_process import GaussianProcesses
from rlatlas.algorithms.learned_models.moment_matching import Belief, Moments, sine
from rlatlas.benchmarks import get_task, make_agent
from rlatlas.benchmarks.tasks.control import LQ2
from rlatlas.registry import InputError
from support import SEED, trained

seeded = settings(max_examples=10, derandomize=True, deadline=None, database=None)
seeds = st.integers(SEED, 2 * SEED)


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


def belief(mean, covariance):
    return Belief(doubles(mean)[None], doubles(covariance)[None])


def any_belief(random):
    root = random.uniform(-0.5, 0.5, (2, 2))
    return belief(random.normal(0, 0.5, 2), root @ root.T + 0.01 * np.eye(2))


def quadrature(x, f):
    """The mean and covariance of (x, f(x)), where f gives means and independent variances."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(50)
    mean, root = x.mean[0].numpy(), np.linalg.cholesky(x.covariance[0].numpy())
    points = mean + np.array(list(product(nodes, repeat=len(mean)))) @ root.T
    weights = np.prod(list(product(weights / weights.sum(), repeat=len(mean))), 1)
    values, variances = f(points)
    both = np.hstack((points, values))
    own = np.diag(np.concatenate((0 * mean, weights @ variances)))
    return weights @ both, np.cov(both.T, aweights=weights, ddof=0) + own


def assert_matches(joint, expected):
    for ours, true in zip(joint, expected, strict=True):
        np.testing.assert_allclose(ours[0].detach(), true, atol=1e-5)


def posterior(x, y, lengths, noise, signal):
    """Of a model that has these hyperparameters, with lengths in the data's own units."""
    model = GaussianProcesses(len(x[0]), len(y[0]), len(x))
    model.fit(doubles(x), doubles(y), 1)
    model.log_length.data = (doubles(lengths) / model.unit).log()
    model.log_noise.data = (doubles(noise) / doubles(signal)).log() / 2
    model.signal = doubles(signal)
    return model.posterior()


def fitted(task="lq2", **changes):
    """An agent that has fitted its model to one round of random trials."""
    agent = make_agent("pilco", task, [SEED], settings=changes)
    (batch,) = agent.experience.batches(agent.explore)
    agent.evaluate(batch)
    agent.actor.lay_over(batch.obs[0].double())
    return agent


def test_the_model_carries_the_uncertainty_of_its_input():
    f = posterior([[-1], [0], [1]], [[-0.8], [0.1], [0.9]], [[1]], [0.01], [1])
    x = belief([0.3], [[0.25]])
    joint, certain = x.joined(f(x)), f(belief([0.3], [[0]]))

    assert_matches(joint, ([0.3, 0.354092], [[0.25, 0.208726], [0.208726, 0.209978 + 0.01]]))
    assert_matches(certain[:2], ([0.436297], [[0.018904 + 0.01]]))


@seeded
@given(seeds)
def test_moments_of_two_processes_equal_quadrature_of_their_exact_posteriors(seed):
    random = np.random.default_rng(seed)
    data, y = random.normal(size=(2, 6, 2))
    lengths, noise, signal = random.uniform(0.8, 2, (2, 2)), [0.05, 0.1], [0.5, 2]

    def exact(points):
        outputs = []
        for a in range(2):
            gaps = (np.vstack((data, points))[:, None] - data) / lengths[a]
            gram, k = np.split(signal[a] * np.exp(-0.5 * (gaps**2).sum(-1)), [len(data)])
            gain = k @ np.linalg.inv(gram + noise[a] * np.eye(len(data)))
            outputs.append((gain @ y[:, a], signal[a] + noise[a] - (gain * k).sum(1)))
        return np.stack(outputs, -1)

    x, f = any_belief(random), posterior(data, y, lengths, noise, signal)
    assert_matches(x.joined(f(x)), quadrature(x, exact))


@seeded
@given(seeds)
def test_moments_of_the_sine_equal_quadrature(seed):
    x = any_belief(np.random.default_rng(seed))
    itself = Moments(*x, torch.eye(2).double()[None])
    assert_matches(x.joined(sine(itself)), quadrature(x, lambda p: (np.sin(p), 0 * p)))


def test_the_policy_that_is_matched_is_the_one_that_acts():
    actor = fitted().actor
    actor.targets.data *= 20
    actor.settle()
    x = belief([0.3, -0.2], [[1e-6, 0], [0, 1e-6]])
    point = x.mean.float().requires_grad_()
    action, matched = actor.exploit(point), actor.matched()(x)

    assert abs(action.item()) > 0.1
    assert matched.mean.item() == pytest.approx(action.item(), abs=1e-3)
    slope = torch.autograd.grad(action, point)[0][0]
    assert matched.slope.flatten().tolist() == pytest.approx(slope.tolist(), abs=1e-2)


def test_few_pseudo_inputs_learn_the_function_its_noise_and_which_input_is_idle():
    random = np.random.default_rng(SEED)
    x = doubles(random.uniform(-3, 3, (400, 2)))
    model = GaussianProcesses(2, 1, 15)
    model.fit(x + 1000, 50 * x[:, :1].sin() + doubles(random.normal(0, 2, (400, 1))), 50)
    f = model.posterior()
    near, far = (f(belief([1000 + at, 1000], np.zeros((2, 2)))) for at in (1, 100))

    assert model.z.shape == (1, 15, 2)
    assert near.mean.item() == pytest.approx(50 * np.sin(1), abs=1.5)
    assert near.covariance.sqrt().item() == pytest.approx(2, rel=0.25)
    assert far.covariance.sqrt() > 20
    assert model.log_length[0, 1] > model.log_length[0, 0] + 2


def test_the_predicted_return_is_that_of_the_closed_loop_from_a_gaussian_start():
    agent = fitted(gamma=0.9)
    actor, start = agent.actor, belief([0.5, -0.2], [[0.02, 0.01], [0.01, 0.04]])
    actor.targets.data = -0.3 * (actor.centres * actor.unit).sum(-1)[None].detach()
    actor.settle()
    noise = doubles(np.random.default_rng(SEED).normal(size=(20_000, 2)))
    x, total = start.mean + noise @ torch.linalg.cholesky(start.covariance[0]).T, 0
    with torch.no_grad():
        for t in range(8):
            state, u = x.unbind(-1), (8 * actor.exploit(x)[:, 0],)
            total += 0.9**t * LQ2.reward(state, u, state).mean().item()
            x = torch.stack(LQ2.advance(state, u), -1)
        last = agent.predict(start, 9)[-1]

    np.testing.assert_allclose(last.mean[0, :2], x.mean(0), atol=0.01)
    np.testing.assert_allclose(last.covariance[0, :2, :2], x.T.cov(), atol=0.002)
    assert agent.expected_return(start, 8).item() == pytest.approx(total, rel=0.02)
    assert (agent.run.clock.steps, agent.run.clock.model_calls) == (50, 9 + 8)


def test_nothing_after_a_predicted_termination_counts():
    class Ending(LQ2):
        terminal = staticmethod(lambda state: state[0] > 0.55)
        reward = staticmethod(lambda state, action, next_state: 1.0)

    agent = fitted(gamma=1)
    agent.run.reward._dynamics = Ending
    agent.actor.targets.data.zero_()
    assert agent.expected_return(belief([0.3, 1], np.zeros((2, 2))), 8).item() == pytest.approx(3)


def test_the_gradient_of_the_predicted_return_is_exact():
    agent, start = fitted("Pendulum-v1"), belief([0.6, 0.8, 0.5], 0.01 * np.eye(3))
    weights = list(agent.actor.parameters())
    here = parameters_to_vector(weights).detach()
    gradient = parameters_to_vector(torch.autograd.grad(agent.expected_return(start, 6), weights))

    def along(step):
        vector_to_parameters(here + step * gradient / gradient.norm(), weights)
        return agent.expected_return(start, 6).item()

    assert (along(1e-2) - along(-1e-2)) / 2e-2 == pytest.approx(gradient.norm().item(), rel=1e-3)


def test_trials_start_afresh_grow_and_stop_at_max_steps():
    quick = {"envs": 2, "horizon": 12, "max_steps": 70, "evaluations": 1}
    agent = trained(make_agent("pilco", "Pendulum-v1", [SEED], settings=quick))
    seen = agent.experience.seen

    assert agent.run.clock.steps == 70
    assert seen.time[0, ::2].tolist() == [*range(5), *range(10), *range(12), *range(8)]
    first = seen.obs[seen.time == 0]
    assert len(first.unique(dim=0)) == 8 and (first[:, 2].abs() <= 1).all()


def test_an_episode_that_ends_within_a_trial_gives_another_start():
    agent = make_agent("pilco", replace(get_task("lq2"), limit=2), [SEED], settings={"envs": 1})
    (batch,) = agent.experience.batches(agent.explore)
    assert batch.time.tolist() == [[0, 1, 0, 1, 0]]


def test_the_policy_starts_afresh_only_when_the_states_outgrow_it():
    agent = fitted(evaluations=1)
    batch, unit = agent.experience.seen, agent.actor.unit.clone()
    agent.run.clock.batches = 1
    for expected in 1, 2.25:
        batch.obs = 1.5 * batch.obs
        agent.improve(batch)
        np.testing.assert_allclose(agent.actor.unit, expected * unit, rtol=1e-5)


def test_a_covering_takes_one_point_from_each_cluster_however_small():
    points = doubles([[0.01 * i] for i in range(50)] + [[5], [9], [0.2]])
    assert covering(points, 3).flatten().tolist() == [0.2, 9, 5]


def test_lbfgs_keeps_to_its_evaluations_and_limits_and_backs_away_from_nan():
    free, limited, values = doubles([0.3]).requires_grad_(), doubles([0.0]).requires_grad_(), []

    def objective():
        values.append((10 * free - free.log() + (limited - 5).square()).sum())
        return values[-1]

    minimise(objective, [free, limited], 3)
    assert len(values) == 3 and any(value.isnan() for value in values)
    minimise(objective, [free, limited], 60, {limited: (-1, 2)})
    assert (free.item(), limited.item()) == pytest.approx((0.1, 2), abs=1e-3)


def test_data_that_are_not_numbers_get_a_clear_error():
    with pytest.raises(FloatingPointError, match="the task gave NaN"):
        GaussianProcesses(1, 1, 5).fit(doubles([[0], [1]]), doubles([[0], [np.nan]]), 5)


def test_what_is_too_large_is_refused_before_any_step():
    wide = replace(get_task("lq2"), observations=Observations(Box(-1, 1, (17,))))
    with pytest.raises(InputError, match=r"at most 12 elements .* has 18"):
        make_agent("pilco", wide)
    with pytest.raises(InputError, match="lower pseudo_inputs"):
        make_agent("pilco", "lq2", settings={"pseudo_inputs": 1000})
