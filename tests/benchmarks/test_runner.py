import json
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from safetensors.numpy import save_file
from threadpoolctl import threadpool_info, threadpool_limits

from rlatlas.benchmarks import bench, load_policy, load_runs, make_agent, summarise, train
from rlatlas.benchmarks.plan import make_plan
from rlatlas.benchmarks.published import records_of
from rlatlas.benchmarks.suites import built_in_suites, get_suite
from rlatlas.registry import InputError, load, paper_table
from support import SEED, Counter, skip_without_extra, spy_task, task_of, trained

SMALL = {"first_seed": SEED, "steps": 300, "episodes": 2, "workers": 1}


def small(out, algorithms=("ppo",), tasks=("CartPole-v1",), **options):
    return bench(out=out, algorithms=algorithms, tasks=tasks, **SMALL | options)


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_only_missing_runs_are_run(tmp_path):
    small(tmp_path, seeds=2)
    before, reports = files(tmp_path), []
    runs = small(tmp_path, seeds=3, progress=lambda *report: reports.append(report))
    assert runs.seed.tolist() == [1000, 1001, 1002] and (runs.steps == 300).all()
    assert before.items() < files(tmp_path).items() and len(files(tmp_path)) == 3
    assert reports[-1] == pytest.approx((1, 1))


def test_results_do_not_depend_on_workers_or_on_what_ran_beside_them(tmp_path):
    algorithms = ["ppo", "reinforce"]
    together = small(tmp_path / "together", algorithms, seeds=3)
    apart = small(tmp_path / "apart", algorithms, seeds=3, workers=3)
    alone = train("ppo", "CartPole-v1", out=tmp_path / "alone", seed=1001, steps=300, episodes=2)
    same = ["return", "weights_sha256", "curve"]
    assert together[same].equals(apart[same]) and together.weights_sha256.is_unique
    assert together.loc[1, same].tolist() == alone.loc[0, same].tolist()
    assert len(load_runs(tmp_path)) == 6


def test_runs_with_other_settings_are_neither_reused_nor_pooled(tmp_path):
    small(tmp_path, seeds=2)
    small(tmp_path, seeds=2, settings={"Learning-Rate": 0.01})
    summary = summarise(load_runs(tmp_path))
    assert sorted(summary.variant) == ["learning_rate=0.001", "learning_rate=0.01"]
    assert summary.seeds.tolist() == [2, 2]


def test_a_setting_goes_to_every_algorithm_that_has_it_or_to_the_one_named(tmp_path):
    settings = {"trpo.gamma": 0.6, "clip": 0.3, "gamma": 0.5}
    ppo, trpo = small(tmp_path, ["ppo", "trpo"], seeds=1, settings=settings).settings
    assert (ppo["clip"], ppo["gamma"], trpo["gamma"]) == (0.3, 0.5, 0.6)


def test_a_damaged_file_is_named_and_run_again(tmp_path, caplog):
    first = small(tmp_path, seeds=1)
    (path,) = files(tmp_path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=path.name):
        load_runs(tmp_path)
    assert small(tmp_path, seeds=1).weights_sha256.equals(first.weights_sha256)
    assert path.name in caplog.text


def test_a_newer_format_is_refused(tmp_path):
    save_file({}, tmp_path / "seed-1000-a.safetensors", {"rlatlas": json.dumps({"format": 99})})
    with pytest.raises(InputError, match="needs a newer rlatlas"):
        load_runs(tmp_path)


def test_a_name_cannot_steer_a_file_out_of_the_folder(tmp_path):
    def make():
        return Counter()

    make.__name__ = "../../../out"
    runs = small(tmp_path / "a/b/c", tasks=[task_of(make)], seeds=1)
    assert runs.task[0] == "../../../out" and len(files(tmp_path / "a/b/c")) == 1


class Unlucky(Counter):
    """Goes wrong for about half of its seeds, after 40 steps."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.steps = fault, 0

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.unlucky = seed % 2
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        if self.unlucky and self.steps > 40:
            self.reward = self.fault()
        return super().step(action)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda: np.nan, "not finite by step 48"),
        (lambda: 1 / 0, r"ZeroDivisionError.*test_runner.py, line"),
    ],
)
def test_a_failed_seed_stays_visible_and_the_others_go_on(tmp_path, fault, reason):
    options = {"seeds": 6, "settings": {"envs": 1, "rollout": 16}}
    runs = small(tmp_path, tasks=[task_of(Unlucky, fault)], **options)
    failed = runs[runs.status == "failed"]
    assert 0 < len(failed) < 6 and failed.reason.str.contains(reason).all()
    assert failed["return"].isna().all() and (failed.steps >= 40).all()
    (row,) = summarise(runs).to_dict("records")
    assert (row["seeds"], row["failed"], row["mean"]) == (6, len(failed), 3)
    with pytest.raises(InputError, match="its run failed"):
        load_policy(failed.file.iloc[0])


def test_watching_a_run_changes_neither_its_policy_nor_its_score(tmp_path):
    (run,) = train(
        "sac", "Pendulum-v1", out=tmp_path, seed=SEED, steps=1100, episodes=2
    ).itertuples()
    agent = trained(make_agent("sac", "Pendulum-v1", [SEED], steps=1100))
    assert run.curve[-1][1] == agent.score(2).returns


def test_a_policy_keeps_its_normaliser_and_spaces_in_a_new_process(tmp_path):
    parts = Tuple([Discrete(2, start=5), MultiBinary(2), MultiDiscrete([2, 3])])
    task, _ = spy_task(Dict(z=Box(999, 1001, (2,), np.float64), a=parts), Box(2, 10, (1,)))
    obs = {"z": [1000.5, 999.2], "a": (6, [0, 1], [1, 2])}
    train("ppo", task, out=tmp_path, seed=SEED, steps=600, episodes=1, settings={"rollout": 8})
    agent = trained(make_agent("ppo", task, [SEED], steps=600, settings={"rollout": 8}))
    assert agent.run.encoder.mean[0] == pytest.approx([1000, 1000], abs=0.2)
    expected = task.actions.physical(agent.act(task.observations.pack([obs])[None])[0])[0]
    code = f"from rlatlas.benchmarks import load_policy; print(load_policy('.')({obs}).item())"
    action = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(action) == expected.item()


# The tests of the published results plan the others.
@pytest.mark.parametrize(
    "name", [x for x in built_in_suites() if not (records_of(x) or get_suite(x).parts)]
)
def test_every_built_in_suite_makes_a_plan(name):
    skip_without_extra(name)
    suite = get_suite(name)
    assert {each.entry.id for each in make_plan(suite, {}).experiments} == set(suite.algorithms)


def test_the_demo_visits_every_occupied_cell_of_both_tables():
    demo = set(get_suite("demo").algorithms)
    for number in 1, 2:
        for cell in paper_table(load(), number).values():
            assert not cell or demo & {entry.id for _, entries in cell for entry in entries}


def test_a_suite_file_finds_its_task_files_and_sets_budgets(tmp_path):
    (tmp_path / "plant.py").write_text("from support import Counter as make")
    (tmp_path / "suite.toml").write_text(
        'algorithms = ["PPO"]\ntasks = ["plant.py:make", "maze"]\nseeds = 1\nfirst-seed = 1000\n'
        'steps = {"plant.py:make" = 20, MAZE = 30}\nsettings.ppo.clip = 0.1'
    )
    runs = bench(tmp_path / "suite.toml", out=tmp_path / "out", workers=1)
    assert dict(zip(runs.task, runs.steps, strict=True)) == {"plant.py:make": 20, "maze": 30}
    assert runs.settings[0]["clip"] == 0.1


def test_a_run_in_this_process_has_one_thread_as_in_a_worker(tmp_path):
    seen = set()

    def look(done, _):
        if 0 < done < 1:
            seen.update(x["num_threads"] for x in threadpool_info() if "numpy" in x["filepath"])

    with threadpool_limits(2, "blas"):
        train("sarsa", "maze", out=tmp_path, seed=SEED, steps=200, progress=look)
    assert seen == {1}
