import pkgutil

import pandas as pd
import pytest

from psych_envs import evaluate
from psych_envs.catalog import ENVIRONMENTS
from psych_envs.cli import commands

MOOD = "MoodStabilizer-v0"


def test_list_and_describe(cli):
    assert [entry["id"] for entry in cli("list", "--json").json()["environments"]] == [
        *ENVIRONMENTS
    ]
    described = cli("describe", MOOD, "--set", "max_dose_mg=600", "--json").json()
    dose = {"name": "dose_mg", "doc": "Dose", "unit": "mg", "low": 50, "high": 600, "divisor": 600}
    assert described["observation"][4] == dose
    assert "Raise the dose one step" in cli("describe", MOOD).out


def test_evaluate_prints_one_json_document(cli, tmp_path):
    table = tmp_path / "patients.csv"
    arguments = ["--patients", 60, "--seed", 3, "--against", "random", "--table", table]
    document = cli("evaluate", MOOD, "--policy", "my_agents:titrate", *arguments, "--json").json()
    for estimate in (document["return"], document["score"], *document["outcomes"].values()):
        assert estimate["low"] <= estimate["mean"] <= estimate["high"]
    gap = document["return"]["mean"] - evaluate("random", MOOD, 60, 3)["return"]["mean"]
    assert document["against"]["return"]["mean"] == pytest.approx(gap)
    assert pd.read_csv(table)["return"].mean() == pytest.approx(document["return"]["mean"])


def test_a_run_is_trained_and_evaluated_with_its_own_settings(cli, tmp_path):
    settings = ["--set", "horizon=3", "--set", "n_envs=8", "--set", "agent.gamma=.5"]
    command = ["train", MOOD, "--algo", "q", "--steps", 240, "--out", tmp_path, "--json"]
    assert cli(*command, *settings, "--seed", 4).json()["steps"] == 240
    assert cli("train", MOOD, "--out", tmp_path, "--resume", "--json").json()["seed"] == 4
    options = ["--patients", 9, "--against", "guideline", "--no-score"]
    assert "horizon=3" in cli("evaluate", MOOD, "--policy", tmp_path, *options).out
    against = ["--patients", 9, "--against", tmp_path, "--no-score", "--json"]
    assert cli("evaluate", MOOD, "--policy", "guideline", *against).json()["against"]["return"]


def test_repeats_of_a_small_cohort_are_not_called_a_population(cli):
    done = cli("evaluate", MOOD, "--policy", "random", "--set", "cohort=3", "--no-score")
    assert "repeated episodes of 3 fixed patients" in done.out


def test_identical_episodes_are_said_to_be_so(cli):
    done = cli("evaluate", "Circadian-v0", "--policy", "guideline", "--patients", 3, "--no-score")
    assert "Every episode was the same" in done.out
    assert " to " not in done.out.split("Return")[1].splitlines()[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("describe Mood-v0", "unknown environment 'Mood-v0'"),
        (f"describe {MOOD} --set horizon", "KEY=VALUE"),
        (f"evaluate {MOOD}", "--policy"),
        (f"evaluate {MOOD} --policy nowhere", "no policy 'nowhere'"),
        (f"evaluate {MOOD} --policy my_agents:missing", "cannot import"),
        (f"evaluate {MOOD} --policy random --patients many", "--patients"),
        (f"evaluate {MOOD} --policy random --set patients=4", "patients"),
        (f"evaluate {MOOD} --policy random --seed -1", "seed"),
        (f"train {MOOD} --algo sarsa", "unknown algorithm 'sarsa'"),
        (f"train {MOOD} --device abacus", "abacus"),
        ("train Circadian-v0 --algo dqn", "--algo ppo"),
        (f"train {MOOD} --set split=test", "held out"),
        (f"train {MOOD} --set gamma=0.9", "agent.gamma=0.9"),
        (f"train {MOOD} --set environment=3", "environment cannot be both 3"),
        (f"train {MOOD} --set agent=3 --set agent.gamma=0.9", "agent cannot be both 3"),
        ("train missing.toml", "missing.toml"),
        ("report .", "results.json is missing"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_bad_usage_exits_2_with_one_line(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not list(tmp_path.iterdir())


def test_a_users_own_end_of_file_is_not_called_an_interruption(cli):
    with pytest.raises(EOFError):
        cli("evaluate", MOOD, "--policy", "my_agents:cut_short")


def test_help_groups_every_command(cli):
    text = cli("--help").out
    assert text.index("Train and compare agents") < text.index("  evaluate") < text.index("  ope")
    assert all(f"  {name} " in text for _, name, _ in pkgutil.iter_modules(commands.__path__))
