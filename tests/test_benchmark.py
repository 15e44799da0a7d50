import json

import numpy as np
import pytest

from psych_envs import InputError, evaluate
from psych_envs.benchmark import bootstrap
from psych_envs.benchmark.plan import Plan
from psych_envs.benchmark.run import run_benchmark

MOOD = "MoodStabilizer-v0"
MINE = {"name": "mine", "train": "my_agents:train_constant"}


def plan(*agents, **changes):
    small = {"envs": [MOOD], "seeds": [1, 2], "patients": 40, "workers": 1}
    return Plan(**small | changes, agents=agents)


def row(results, name):
    return next(row for row in results.data["rows"] if row["agent"] == name)


def without_times(results):
    return [row | {"training_seconds": None} for row in results.data["rows"]]


@pytest.mark.parametrize(("seed_sd", "patient_sd"), [(1, 0.1), (0.01, 10), (1, 6)])
def test_intervals_cover_a_known_difference_about_95_times_in_100(seed_sd, patient_sd):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        shared = rng.normal(0, 20, 150)
        agent = shared + 3 + rng.normal(0, seed_sd, (5, 1)) + rng.normal(0, patient_sd, 150)
        means = bootstrap.resample({"agent": agent, "rule": shared[None]}, rng, 200)
        found = bootstrap.interval(means["agent"].mean(axis=1) - means["rule"].mean(axis=1))
        covered.append(found["low"] <= 3 <= found["high"])
    assert 0.92 < np.mean(covered) < 0.98


def test_aggregates_by_hand():
    ours = [np.array([[0.0, 1, 2, 3]]), np.array([[4.0, 5, 6, 100]])]
    assert bootstrap.interquartile_mean(ours)[0] == (2 + 3 + 4 + 5) / 4
    theirs = [np.array([[2.0]]), np.array([[0.0]])]
    assert bootstrap.chance_of_improvement(ours, theirs)[0] == (1.5 / 4 + 1) / 2


def test_every_kind_of_entrant_competes(tmp_path):
    recurrent = {"policy": "MlpLstmPolicy", "n_steps": 8, "batch_size": 32, "n_epochs": 1}
    agents = [
        MINE,
        {"name": "rule", "policy": "my_agents:titrate"},
        {"name": "A2C", "sb3": "stable_baselines3:A2C", "steps": 400},
        {"name": "LSTM", "sb3": "sb3_contrib:RecurrentPPO", "steps": 64, "n_envs": 4}
        | {"settings": recurrent | {"policy_kwargs": {"lstm_hidden_size": 8}}},
        {"name": "Q", "algo": "q", "settings": {"steps": 5000}},
    ]
    results = run_benchmark(plan(*agents, levels=["Mild"]), tmp_path)
    assert results.data["failures"] == {}
    assert len(results.data["overall"]["interquartile_mean"]) == 6
    alone = [evaluate(lambda obs, a=action: a, MOOD, 40) for action in (1, 2)]
    assert row(results, "mine")["score"]["mean"] == pytest.approx(
        np.mean([result["score"]["mean"] for result in alone])
    )
    mild = evaluate("guideline", "MoodStabilizerMild-v0", 40)["return"]["mean"]
    assert row(results, "guideline")["levels"]["Mild"]["return"]["mean"] == pytest.approx(mild)
    assert set(results.tables["curves"]["agent"]) == {"A2C", "LSTM", "Q"}
    assert len(list(tmp_path.glob("runs/*/*/*/events.out.tfevents*"))) == 6


def test_one_worker_or_two_give_the_same_results(tmp_path):
    ppo = {"name": "PPO", "algo": "ppo", "settings": {"steps": 8000, "validations": 1}}
    one, two = (run_benchmark(plan(ppo, workers=n), tmp_path / str(n)) for n in (1, 2))
    assert without_times(one) == without_times(two)


@pytest.mark.skipif("os.name == 'nt'", reason="submitit's jobs do not run on Windows")
def test_submitit_gives_the_same_results_and_survives_a_failure(tmp_path):
    entrant = MINE | {"settings": {"fail_on": 2}}
    here = run_benchmark(plan(entrant), tmp_path / "here")
    there = run_benchmark(plan(entrant, executor="submitit-local", workers=3), tmp_path / "there")
    assert without_times(here) == without_times(there)
    assert there.data["failures"] == {f"mine on {MOOD}, seed 2": "RuntimeError: diverged"}


def test_a_process_that_dies_loses_only_its_own_job(tmp_path):
    results = run_benchmark(plan(MINE | {"settings": {"die_on": 1}}, workers=2), tmp_path)
    assert list(results.data["failures"]) == [f"mine on {MOOD}, seed 1"]
    assert (len(results.data["rows"]), row(results, "mine")["seeds"]) == (5, 1)


def test_an_interrupted_benchmark_repeats_no_finished_job(tmp_path):
    log, out = tmp_path / "trained", tmp_path / "out"
    logged = plan(MINE | {"settings": {"log": str(log)}}, seeds=[0, 1, 2])

    def interrupt(share):
        if log.exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_benchmark(logged, out, on_progress=interrupt)
    assert log.read_text().split() == ["0"]
    run_benchmark(logged, out)
    assert log.read_text().split() == ["0", "1", "2"]

    more = logged.model_copy(update={"seeds": [0, 1, 2, 3]})
    with pytest.raises(InputError, match="--resume"):
        run_benchmark(more, out)
    run_benchmark(more, out, resume=True)
    assert log.read_text().split() == ["0", "1", "2", "3"]
    with pytest.raises(InputError, match="other settings"):
        run_benchmark(more.model_copy(update={"patients": 41}), out, resume=True)


def test_a_task_from_outside_trains_evaluates_and_reports(tmp_path, cli):
    name = "<b>$Q$ & co"
    (tmp_path / "plan.toml").write_text(
        f'envs = ["toy_task:Fever-v0"]\nseeds = [0]\npatients = 300\nworkers = 1\n'
        f'[[agents]]\nname = {json.dumps(name)}\nalgo = "q"\nsettings = {{ steps = 100_000 }}'
    )
    done = cli("benchmark", tmp_path / "plan.toml", "--out", tmp_path / "out", "--json")
    assert done.json()["rows"][-1]["less_guideline"]["low"] > 0
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "&lt;b&gt;$Q$ &amp; co" in page and name not in page and "No fever" in page
    (tmp_path / "out" / "report.html").unlink()
    assert cli("report", tmp_path / "out").status == 0
    assert (tmp_path / "out" / "report.html").read_text("utf-8") == page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = [1]", "did you mean 'seeds'"),
        ('[[agents]]\nname = "x"', "exactly one of"),
        ('[[agents]]\nname = "Oracle"\nalgo = "q"', "twice"),
        ('[[agents]]\nname = "x"\nalgo = "ppo"\nsettings.agent.gama = 1', "did you mean 'gamma'"),
    ],
)
def test_a_fault_in_the_plan_stops_it_before_any_job(text, message, tmp_path, cli):
    (tmp_path / "plan.toml").write_text(f'envs = ["{MOOD}"]\n{text}')
    done = cli("benchmark", tmp_path / "plan.toml", "--out", tmp_path / "out")
    assert (done.status, message in done.err) == (2, True)
    assert not (tmp_path / "out").exists()
