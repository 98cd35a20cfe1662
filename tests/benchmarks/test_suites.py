from pathlib import Path

import pytest

from rlatlas.benchmarks import bench, dry_run, implementation, load_runs, make_agent, suites, tune
from rlatlas.benchmarks.plan import make_plan
from rlatlas.benchmarks.suites import Suite, get_suite, tuned_for
from rlatlas.benchmarks.tasks import from_callable
from rlatlas.registry import InputError, load
from support import Counter

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


@pytest.fixture
def whole():
    Path("in").mkdir()
    Path("in/a.toml").write_text('algorithms = ["sarsa"]\ntasks = ["maze"]\nsteps = 10\nseeds = 9')
    Path("in/b.toml").write_text(
        'algorithms = ["sarsa", "dqn"]\ntasks = ["maze", "fork"]\nsteps = 20\nonly.DQN = ["Fork"]'
    )
    Path("in/whole.toml").write_text('parts = ["a.toml", "b.toml"]\nseeds = 2')
    return "in/whole.toml"


def planned(suite, **options):
    rows = (row for row in dry_run(suite, **options) if not row["skips"])
    return sorted((row["algorithm"], row["task"], row["budget"], row["to_do"]) for row in rows)


def test_parts_keep_their_own_budgets_and_take_the_seeds_of_the_whole(whole):
    assert planned(whole) == [
        ("dqn", "fork", 20, 2),
        ("sarsa", "fork", 20, 2),
        ("sarsa", "maze", 10, 2),
        ("sarsa", "maze", 20, 2),
    ]


def test_options_reach_every_part_and_what_two_ask_for_runs_once(whole):
    assert planned(whole, algorithms=["ppo"], steps=7) == [
        ("ppo", x, 7, 2) for x in ("fork", "maze")
    ]


def test_what_cannot_be_done_to_a_suite_of_parts_is_refused(whole):
    with pytest.raises(InputError, match="takes no tasks"):
        dry_run(whole, tasks=["maze"])
    with pytest.raises(InputError, match="each of the suite's parts"):
        tune(whole, out="tuned")
    Path("loop.toml").write_text('parts = ["loop.toml"]')
    with pytest.raises(InputError, match="parts of its own"):
        dry_run("loop.toml")


def test_a_setting_is_not_checked_against_a_task_that_its_algorithm_does_not_fit():
    assert planned(None, algorithms=["dgpi", "hdp"], tasks=["lq2"]) == [("hdp", "lq2", 400_000, 5)]


def test_tuned_settings_lie_between_the_general_defaults_and_the_users(monkeypatch):
    monkeypatch.setattr(suites, "_tuned", lambda: {("sarsa", "maze"): {"step_size": 0.125}})
    general = implementation(load().get("sarsa")).Settings().step_size

    def step_size(task="maze", **options):
        runs = bench(out="out", algorithms=["sarsa"], tasks=[task], steps=5, seeds=1, **options)
        return runs.settings[0]["step_size"]

    assert step_size() == make_agent("sarsa", "maze").settings.step_size == 0.125
    assert step_size(settings={"step_size": 0.75}) == 0.75
    assert step_size("fork") == step_size(defaults="general") == general


@pytest.mark.tuned
def test_a_file_of_tuned_settings_is_laid_over_a_built_in_suite(rlatlas):
    Path("mine.toml").write_text("settings.PPO.learning_rate = 0.125")
    line = "bench classic --algo ppo --task CartPole-v1 --steps 5 --seeds 1 --episodes 1 --out out"
    assert rlatlas(f"{line} --tuned mine.toml --workers 1")[0] == 0
    expected = tuned_for("ppo", "CartPole-v1") | {"learning_rate": 0.125}
    assert expected.items() < load_runs("out").settings[0].items()
    status, _, message = rlatlas(f"{line} --tuned out")
    assert status == 2 and "out cannot be read" in message


def test_a_users_task_does_not_get_the_settings_of_its_namesake(monkeypatch):
    monkeypatch.setattr(suites, "_tuned", lambda: {("ppo", "maze"): {"clip": 0.125}})
    assert make_agent("ppo", from_callable(Counter, name="maze", version="1")).settings.clip == 0.2


@pytest.mark.tuned
def test_a_pair_in_two_suites_starts_from_the_first():
    classic, few = (get_suite(name).settings for name in ("classic", "few-samples"))
    assert tuned_for("ddpg", "Pendulum-v1") == classic["ddpg"] != few["ddpg"]
    assert tuned_for("mve", "Pendulum-v1") == few["mve"]
    (ours,) = make_plan(Suite(algorithms=("ppo",), tasks=("Acrobot-v1",)), {}).experiments
    assert classic["ppo"].items() < dict(ours.settings).items()
