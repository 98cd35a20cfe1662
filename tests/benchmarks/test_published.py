import json
from collections import Counter
from pathlib import Path

import pytest

from rlatlas.benchmarks import bench, load_runs, published, report, store, verification
from rlatlas.benchmarks.parity import tables
from rlatlas.benchmarks.parity.zoo import pairs
from rlatlas.benchmarks.plan import make_plan
from rlatlas.benchmarks.published import records_of, suites_in
from rlatlas.benchmarks.published.__main__ import record_of
from rlatlas.benchmarks.suites import Suite, get_suite
from rlatlas.registry import InputError
from support import ALGORITHMS, skip_without_extra

pytestmark = [pytest.mark.tuned, pytest.mark.usefixtures("in_an_empty_folder")]


def essentials(setups):
    incidental = {"code", "versions", "optimum", "published"}
    return {(x.algorithm, x.task): x.model_dump(exclude=incidental) for x in setups}


@pytest.mark.parametrize("name", [x for x in suites_in("all") if records_of(x)])
def test_what_is_published_is_what_its_suite_would_run_today(name):
    skip_without_extra(name)
    plan, records = make_plan(get_suite(name), {}), records_of(name)
    assert essentials(x.setup for x in records) == essentials(x.setup for x in plan.experiments)
    assert {tuple(run["seed"] for run in x.runs) for x in records} == {tuple(plan.seeds)}


def test_parity_is_of_todays_defaults_and_the_zoos_budgets():
    suites = (Suite(algorithms=(x.algorithm,), tasks=(x.task,), steps=x.steps) for x in pairs())
    today = (make_plan(suite, {}).experiments[0].setup for suite in suites)
    ours = (x.setup for x in records_of("parity") if not x.setup.outside)
    assert essentials(ours) == essentials(today)
    assert len(tables.beside_sb3()) == len(list(pairs()))


def test_every_algorithm_is_published_on_two_tasks_or_more():
    tasks = Counter(load_runs("published:full").drop_duplicates(["algorithm", "task"]).algorithm)
    assert set(tasks) == set(ALGORITHMS) and min(tasks.values()) >= 2


def test_a_record_keeps_all_of_a_run_but_its_policy_and_its_code():
    runs = bench(out="out", algorithms=["sarsa"], tasks=["maze"], steps=500, seeds=1)
    result = store.read(Path(runs.file[0]))
    record = record_of([result], "mine", {"commit": "abc", "hardware": "x", "date": "2020-01-01"})
    (back,) = published.Record.model_validate_json(record.model_dump_json()).results
    rounded = {"setup": {"code", "published"}, "curve": True, "seconds": True}
    rounded["scoring_seconds"] = True
    assert back.model_dump(exclude=rounded) == result.model_dump(exclude=rounded)
    assert back.curve[-1] == pytest.approx(result.curve[-1], rel=1e-5)


def test_a_users_runs_stand_beside_the_published_ones_and_are_never_pooled_with_them():
    bench("tabular", out="out", algorithms=["sarsa"], tasks=["maze"], seeds=2, first_seed=1000)
    both = report("published", "out", tasks=["maze", "Taxi-v4"])
    rows = both.tasks[both.tasks.algorithm == "sarsa"]
    assert sorted(zip(rows.task, rows.variant, rows.seeds, rows.comparable, strict=True)) == [
        ("Taxi-v4", "published", 10, True),
        ("maze", "", 2, True),
        ("maze", "published", 10, True),
    ]
    assert both.comparison.incomplete == ["sarsa"]


def test_a_table_says_when_it_sets_a_users_runs_beside_tuned_ones(rlatlas):
    bench(out="out", algorithms=["sarsa"], tasks=["maze"], steps=5, seeds=1)
    lines = "published out --task maze", "published out --task Taxi-v4", "out"
    said = ["had a search" in rlatlas(f"report {line} --table tasks")[1] for line in lines]
    assert said == [True, False, False]


def test_a_folder_named_published_is_not_taken_for_ours(rlatlas):
    bench(out="published", algorithms=["sarsa"], tasks=["maze"], steps=5, seeds=1)
    status, _, message = rlatlas("report published")
    assert status == 2 and "./published" in message
    assert len(json.loads(rlatlas("report ./published --runs --format json")[1])) == 1


def test_verify_notices_when_a_published_score_no_longer_holds(rlatlas, monkeypatch):
    line = "verify tabular --algo value-iteration --task maze --seeds 3 --workers 1 --format json"
    status, out, _ = rlatlas(line)
    assert status == 0 and [row["verdict"] for row in json.loads(out)] == ["level"]

    def inflated(name):
        records = records_of(name)
        return [x.model_copy(update={"runs": [r | {"score": 9} for r in x.runs]}) for x in records]

    monkeypatch.setattr(verification, "records_of", inflated)
    status, out, _ = rlatlas(line)
    assert status == 1 and [row["verdict"] for row in json.loads(out)] == ["below"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_seed": 9}, "fresh seeds start after 9"),
        ({"seeds": 1}, "3 seeds"),
        ({"suite": "clasic"}, "nearest is 'classic'"),
        ({"algorithms": ["sac"], "tasks": ["maze"]}, "unknown published task"),
    ],
)
def test_verify_refuses_what_could_show_nothing(options, message):
    with pytest.raises(InputError, match=message):
        verification.verify(**options)
