import dataclasses
import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
import torch

import psych_envs
from psych_envs import Estimate, evaluate
from psych_envs.authoring import InputError
from psych_envs.catalog import configure
from psych_envs.engine.config import Config
from psych_envs.evaluation import oracles
from psych_envs.evaluation.rollout import batches

MOOD = "MoodStabilizer-v0"


def test_an_estimate_is_a_record_and_a_plain_dict():
    estimate = Estimate(87.71, 86.6, 88.84)
    assert (estimate.low, estimate["high"]) == (86.6, 88.84)
    assert json.loads(json.dumps(estimate)) == {"mean": 87.71, "low": 86.6, "high": 88.84}
    assert repr(estimate) == str(pickle.loads(pickle.dumps(estimate))) == "87.7 (86.6 to 88.8)"
    assert Estimate(0.5) == {"mean": 0.5, "low": None, "high": None}
    assert list(pd.DataFrame([estimate])) == list(estimate.to_frame()) == ["mean", "low", "high"]


def test_an_evaluation_pickles_and_runs_no_oracle_until_asked(monkeypatch):
    monkeypatch.setattr(oracles, "oracle_actor", lambda config: pytest.fail("the oracle ran"))
    result = evaluate(lambda obs: 3, MOOD, 60, seed=31, horizon=5)
    copy = pickle.loads(pickle.dumps(result))
    assert "score" in copy and "returns" not in copy and list(copy) == list(result)
    assert copy["return"]["mean"] == copy.return_.mean == pytest.approx(result.returns.mean())
    assert "Time in range" in repr(copy) and "Score" not in copy._repr_html_()
    assert copy.against(result)["return"]["mean"] == 0 and copy in [result, copy]
    with pytest.raises(pytest.fail.Exception):
        copy.score  # noqa: B018


def test_every_result_reads_well_and_becomes_json_and_a_frame(tmp_path):
    def rule(obs):
        return 3

    rule.__name__ = "<b>"
    result = evaluate(rule, MOOD, 60)
    psych_envs.write_dataset(rule, MOOD, tmp_path / "d.npz", 300, exploration=0.1)
    dataset = psych_envs.read_dataset(tmp_path / "d.npz")
    offline = psych_envs.evaluate_offline(rule, dataset, patients=50)
    patient = dict.fromkeys(["depression", "anxiety", "responsiveness", "sensitivity"], 0.4)
    advice = psych_envs.Recommender(rule, MOOD).visit(
        patient, patient="<b>", step=0, age_years=40, mood=40, side_effects=0, dose_mg=100
    )
    for each in (result, evaluate("random", MOOD, 60).against(result), dataset, offline, advice):
        assert type(each) is getattr(psych_envs, type(each).__name__)
        assert "<b>" in repr(each) and "{" not in repr(each)
        assert "&lt;b&gt;" in each._repr_html_() and "<b>" not in each._repr_html_()
        assert json.loads(each.to_json()).keys() == each.document().keys()
    frame = result.to_frame()
    assert frame.loc["outcomes.time_in_range"].to_dict() == result.outcomes["time_in_range"]
    assert frame.loc["score", "mean"] == result.score.mean and "Score" in repr(result)
    assert offline.to_frame().loc["true_value", "mean"] == offline.true_value.mean
    assert list(dataset.to_frame()["reward"]) == list(dataset.arrays["rewards"])
    assert advice.to_frame().loc[0, "treatment.dose_mg"] == 125


def test_every_public_name_is_listed_and_loads():
    assert set(psych_envs.__all__) <= set(dir(psych_envs))
    assert all(getattr(psych_envs, name).__name__ == name for name in psych_envs.__all__)


def test_keys_and_documents_are_plain_enough_for_torch_to_load(tmp_path):
    result = evaluate("guideline", MOOD, 50)
    kept = [result["return"], result["subgroups"], result.against(result).document()]
    torch.save(kept, tmp_path / "kept.pt")
    assert torch.load(tmp_path / "kept.pt") == kept
    assert result == evaluate("guideline", MOOD, 50) != evaluate("guideline", MOOD, 50, seed=1)


def test_two_slips_of_a_task_author_are_named(tmp_path, monkeypatch):
    task = configure(MOOD).task
    with pytest.raises(InputError, match="oracle must be a function"):
        dataclasses.replace(task, oracle=task.oracle(configure(MOOD).parameters))

    monkeypatch.syspath_prepend(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    example = page.split('title="fever.py"')[1].split("```")[0].partition("\nregister(")[0]
    (tmp_path / "forgetful.py").write_text(example.replace(", chosen=True", ""), "utf-8")
    with pytest.raises(InputError, match=r"temperature at 0.*chosen=True"):
        next(batches(Config(task="forgetful:TASK"), 5, 0))
