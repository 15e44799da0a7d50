import math
import shutil
import sys

import numpy as np
import pytest

from psych_envs.catalog import configure
from psych_envs.evaluation.rollout import trajectories
from psych_envs.stats.repeats import by_band, by_scatter, claim
from psych_envs.studies.calibrate import calibrate
from psych_envs.studies.circadian.paper import _figures as circadian_figures
from psych_envs.studies.escitalopram_dose.case import case_rows
from psych_envs.studies.escitalopram_dose.learning import FIXED_DOSE
from psych_envs.studies.protocol import FOLDER, read_protocol
from psych_envs.studies.registry import ids_with
from psych_envs.studies.study import visits

KEYS = {"name", "published", "ours", "low", "high", "fitted", "agrees", "random", "constant"}


def protocol_file(folder, env_id, lines):
    shutil.copy(FOLDER / f"{env_id}-agent.toml", folder / "agent.toml")
    (folder / "protocol.toml").write_text(f'agent = "agent.toml"\n{lines}')
    return folder / "protocol.toml"


@pytest.mark.parametrize(("published", "agrees"), [(16.5, True), (16.6, False), (7.4, False)])
def test_agreement_by_hand(published, agrees):
    row = by_scatter("x", published, [10, 12, 14], 0.1)  # 1.96 sqrt(4 + 4/3) + 0.05 = 4.576
    assert row["agree_high"] - published == pytest.approx(4.576, abs=1e-3)
    assert (row["ours"], row["agrees"]) == (12, agrees)
    assert row["high"] == pytest.approx(12 + 4.303 * 2 / math.sqrt(3), abs=1e-3)


def test_a_true_model_agrees_with_about_95_percent_of_small_studies():
    rng = np.random.default_rng(0)
    studies = rng.normal(size=(400, 51))
    rate = np.mean([by_scatter("x", s[0], s[1:].reshape(5, 10), 0)["agrees"] for s in studies])
    assert 0.91 < rate < 0.98


def test_undefined_figures_never_agree_and_claims_need_half_the_seeds():
    assert not by_band("x", 1, [math.nan, math.nan], (0, 2))["agrees"]
    assert claim("x", [True, False])["agrees"]
    assert not claim("x", [True, False, False])["agrees"]


@pytest.mark.parametrize("env_id", ids_with("paper"))
def test_shipped_protocols_have_five_seeds_and_a_smaller_quick_form(env_id):
    (full, launch), (quick, _) = read_protocol(env_id), read_protocol(env_id, quick=True)
    assert launch.env == env_id
    assert len(full.seeds) >= 5
    assert len(quick.seeds) < len(full.seeds)


def test_efficacy_factor_is_the_least_squares_fit_to_table_1():
    (constant,) = calibrate("EscitalopramDose-v0", 500)["constants"]
    assert constant["fitted"] == pytest.approx(5.13 / 1.0225, abs=0.06)  # Over the mean exposure.
    assert constant["shipped"] == round(constant["fitted"])


@pytest.mark.parametrize(("factor", "agrees"), [(5, True), (1, False)])
def test_table_1_agrees_only_with_the_fitted_factor(factor, agrees):
    rows, _ = case_rows(configure("EscitalopramDose-v0", split="test", efficacy_factor=factor), 400)
    assert all(row["agrees"] for row in rows) == agrees


@pytest.mark.parametrize(("score", "doses"), [(30, [10, 15, 22.5, 22.5]), (14, [10, 10, 10, 10])])
def test_fixed_dose_baseline(score, doses):
    config = configure("EscitalopramDose-v0", depression_noise_sd=0, horizon=4)
    course = trajectories(FIXED_DOSE, config, 1, patient={"depression": score})
    assert course["dose_mg"][1:].tolist() == doses


def test_escitalopram_end_to_end_without_lime(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lime.lime_base", None)
    lines = 'seeds = [0, 1]\npatients = 50\n[variants]\n"<b>short" = {environment = {horizon = 3}}'
    out = tmp_path / "out"
    done = cli(
        "reproduce", protocol_file(tmp_path, "EscitalopramDose-v0", lines), "--out", out, "--json"
    )
    assert done.status == 0, done.err
    data = done.json()
    assert all(row.keys() >= KEYS for row in data["rows"])
    rows = {row["name"]: row for row in data["rows"]}
    assert sum(row["ours"] for name, row in rows.items() if "Share of" in name) == pytest.approx(1)
    assert rows["Share of actions: Maintain"]["constant"] == 1
    assert {"Random", "Best constant", "Fixed dose"} <= data["policies"].keys()
    short = data["ablations"][1]
    assert short["own_return"]["mean"] != short["return"]["mean"]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "need the lime extra" in page
    assert "<b>short" not in page
    assert page.count("<img") == len(list((out / "figures").glob("*.svg"))) == 4


def test_circadian_end_to_end_and_redrawn_without_its_runs(cli, tmp_path):
    lines = "seeds = [0, 1]\npatients = 4\nchanges = {episodes = 20, network = {layers = [8, 8]}}"
    out = tmp_path / "out"
    done = cli("reproduce", protocol_file(tmp_path, "Circadian-v0", lines), "--out", out, "--json")
    assert done.status == 0, done.err
    rows = {row["name"]: row for row in done.json()["rows"]}
    assert rows["Episode length (days)"]["agrees"]
    assert not rows["Final mood"]["agrees"]  # Two updates teach nothing, and the table says so.
    assert rows["Final mood"]["constant"] == 1
    page = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    shutil.rmtree(out / "runs")
    assert cli("report", out).status == 0
    assert (out / "report.html").read_bytes() == page


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("seeds = [1, 1]", "seeds must differ"),
        ("seeds = [1]", "at least 2"),
        ("seeds = [1, 2]\npatient = 5", "did you mean 'patients'"),
        ("seeds = [1, 2]\nvariants = {a = {environment = {horizon = 0}}}", "horizon"),
    ],
)
def test_a_bad_protocol_is_refused_before_any_training(cli, tmp_path, lines, cause):
    done = cli("reproduce", protocol_file(tmp_path, "Circadian-v0", lines), "--out", tmp_path / "o")
    assert done.status == 2
    assert cause in done.err
    assert not (tmp_path / "o").exists()


def test_the_escitalopram_figures_refuse_an_agent_without_attention(cli, tmp_path):
    lines = 'seeds = [0, 1]\nchanges = {network = {kind = "mlp"}}'
    path = protocol_file(tmp_path, "EscitalopramDose-v0", lines)
    assert "attention network" in cli("reproduce", path, "--out", tmp_path / "o").err
    assert not (tmp_path / "o").exists()


def test_refuses_an_environment_without_a_paper_and_a_used_folder(cli, tmp_path):
    assert "has no paper" in cli("reproduce", "LithiumTDM-v0", "--out", tmp_path).err
    (tmp_path / "notes.txt").write_text("mine")
    assert "already exists" in cli("reproduce", "Circadian-v0", "--out", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_circadian_trial_that_never_settles_counts_as_later_than_the_last_day():
    days = visits(lambda obs: np.array([1.0, -1, 1, -1]), configure("Circadian-v0"), 1)
    assert days["mood"].max() < 0.95
    assert circadian_figures(days)["mood_day"] == days["step"].max() + 1
