"""The site that comes with the published results."""

import numpy as np
import pytest

from rlatlas.benchmarks import load_runs
from rlatlas.benchmarks.analysis.anchors import built_in_anchors
from rlatlas.registry import load
from rlatlas.site import build, chooser
from rlatlas.site.findings import findings
from rlatlas.site.results import load_results
from rlatlas.site.task_sets import SuiteResults
from support import ALGORITHMS, made_up


def test_a_class_is_judged_by_its_algorithms_and_a_child_by_its_seeds(tmp_path):
    scores = {"dqn": 0.9, "ddqn": 0.5, "ppo": 0.6, "a2c": 0.2}
    for name, score in scores.items():
        returns = built_in_anchors()["CartPole-v1"].return_at(score) + np.array([-1, 0, 1])
        made_up(tmp_path, name, "CartPole-v1", returns.tolist())
    found = findings([SuiteResults("s", "s", "", load_results(tmp_path, {}, load()))], load())

    classes = [(x["axis"], round(x["difference"], 6), x["verdict"]) for x in found.classes]
    assert classes == [("approach", -0.3, "level"), ("basis", 0.3, "level")]
    assert all(x["overlap"] for x in found.classes)
    lineage = [(x["child"], x["parent"], x["verdict"]) for x in found.lineage]
    assert lineage == [("ddqn", "dqn", "below"), ("ppo", "a2c", "above")]


@pytest.mark.tuned
def test_by_default_the_site_has_results_for_every_algorithm_and_what_they_show(tmp_path, parse):
    site = build(tmp_path / "site").parent

    def page(name):
        return parse((site / f"{name}.html").read_text("utf-8"))

    for name in ALGORITHMS:
        assert len(page(f"algorithms/{name}").rows("sortable results")) >= 2, name
    commands = " ".join(page("algorithms/sac").texts("div[@class='commands']")).split("rlatlas ")
    # Tuned settings are the task's defaults, but a larger suite's are its own.
    assert any("Pendulum-v1" in x and "--set" not in x for x in commands)
    assert any("Hopper-v5" in x and "--set warmup" in x for x in commands)
    assert page("findings").texts("h2")[:3] == [
        "Direct against indirect",
        "Value-based against policy-based",
        "Model-based against model-free",
    ]
    means = load_runs("published:parity").groupby(["algorithm", "task"])["return"].mean()
    (row,) = (x for x in page("libraries").rows("results") if x[0] == "SAC")
    shown = [float(cell.replace("−", "-")) for cell in row[3:5]]
    assert shown == pytest.approx([means[x, "Pendulum-v1"] for x in ("sac", "sb3-sac")], abs=0.06)
    larger = {tuple(row[:2]): row[3:] for row in page("libraries").rows("results findings")}
    ours, theirs = larger["TRPO", "Hopper-v5"]
    runs = load_runs("published:mujoco").query("algorithm == 'trpo' and task == 'Hopper-v5'")
    assert ours.startswith(f"{runs['return'].mean():,.0f} ± {runs['return'].std():.0f}")
    assert "Hopper-v3" in theirs and "HalfCheetah" not in theirs
    assert "mujoco" not in " ".join(page("findings").texts("article//td"))


def test_the_chooser_ranks_by_tasks_that_the_readers_methods_ran(tmp_path):
    for name in "sac", "td3", "ppo":
        made_up(tmp_path, name, "Pendulum-v1", [-200, -210])
    made_up(tmp_path, "hdp", "lq2", [-6, -7], access=["differentiable-model"])
    answers = chooser.answers(load(), load_results(tmp_path, {}, load()))

    def tasks(case):
        return answers["rankings"][answers["cases"][f"vector bounded {case}"]["ranking"]]["tasks"]

    assert tasks("samples") == ("Pendulum-v1",)
    assert tasks("samples reward differentiable-model") == ("lq2",)


def test_a_site_without_results_says_so_and_has_no_findings(tmp_path, parse):
    site = build(tmp_path / "site", ()).parent
    for name in "index", "benchmarks":
        page = parse((site / f"{name}.html").read_text("utf-8"))
        assert "built with no benchmark results" in page.text
    assert not (site / "findings.html").exists()
