"""Off-policy estimates against hand calculations and the simulator's true value."""

import json

import numpy as np
import pandas as pd
import pytest
from hand_logs import logged

import psych_envs
from psych_envs import InputError
from psych_envs.offline import estimators
from psych_envs.offline.behaviour import Behaviour
from psych_envs.offline.datasets import read_dataset, write_dataset
from psych_envs.offline.evaluate import evaluate_offline
from psych_envs.offline.replay import logged_for

MOOD = "MoodStabilizer-v0"


def test_importance_sampling_by_hand():
    # Running weights: 2, 4 | 0.5 | 2, 0, 0. Returns: 3, 4, 15.
    data = logged([0, 1, 0, 0, 1, 2], [1, 2, 4, 3, 5, 7], [0.5] * 6, [1, 1, 0.25, 1, 0, 1])
    assert estimators.ordinary_importance_sampling(data)["mean"] == pytest.approx(14 / 3)
    assert estimators.weighted_importance_sampling(data)["mean"] == pytest.approx(14 / 4.5)
    assert estimators.per_decision_importance_sampling(data)["mean"] == pytest.approx(18 / 3)
    assert estimators.effective_sample_size(data) == pytest.approx(4.5**2 / 16.25)


def test_no_episode_with_any_weight_gives_no_weighted_estimate():
    data = logged([0, 0], [1, 2], [0.5, 0.5], [0.0, 0.0])
    assert estimators.weighted_importance_sampling(data)["mean"] is None
    assert estimators.effective_sample_size(data) == 0


def test_fitted_q_solves_a_known_process():
    # x is uniform; action 1 earns x² and ends a quarter of episodes, action 0 earns nothing. Always
    # taking action 1 for two steps is worth 1/3 + 3/4 * 1/3.
    random = np.random.default_rng(0)
    x, actions = random.uniform(-1, 1, (20_000, 2)), random.integers(2, size=(20_000, 2))
    kept = np.ones((20_000, 2), bool)
    kept[:, 1] = (actions[:, 0] == 0) | (random.uniform(size=20_000) > 0.25)
    data = logged(
        np.nonzero(kept)[1],
        (actions * x**2)[kept],
        [],
        [],
        observations=x[kept][:, None],
        actions=actions[kept],
        target_distribution=np.tile([0.0, 1.0], (kept.sum(), 1)),
    )
    assert estimators.fitted_q_evaluation(data).value == pytest.approx(7 / 12, abs=0.01)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "small.npz"
    write_dataset(
        "guideline", "MoodStabilizerHarsh-v0", path, 500, exploration=0.3, dropout_rate=0.1
    )
    return path


def test_the_behaviour_policy_itself_has_unit_weights(small):
    result = evaluate_offline("guideline", small, exploration=0.3, patients=500)
    assert result["effective_sample_size"] == pytest.approx(500)
    for name in estimators.IMPORTANCE_SAMPLING:
        assert result["estimates"][name] == pytest.approx(result["behaviour_value"])


def test_the_target_is_asked_about_each_logged_observation(small, monkeypatch):
    monkeypatch.setattr("psych_envs.offline.episodes.CHUNK_ROWS", 1200)
    dataset = read_dataset(small)
    data = logged_for(Behaviour(lambda obs: 4 if obs[5] < 0.4 else 1, dataset.config), dataset)
    wanted = np.where(data.observations[:, 5] < 0.4, 4, 1)
    assert np.array_equal(data.target_distribution, np.eye(5)[wanted])
    assert np.array_equal(data.target, data.actions == wanted)


def test_importance_sampling_converges(tmp_path):
    truth = psych_envs.evaluate("guideline", MOOD, 200_000, 99, split="train")["return"]["mean"]
    errors = {}
    for size in (100, 10_000):
        estimates = []
        for seed in range(8):
            write_dataset(
                "guideline", MOOD, tmp_path / f"{size}{seed}.npz", size, seed, exploration=0.3
            )
            dataset = read_dataset(tmp_path / f"{size}{seed}.npz")
            data = logged_for(Behaviour("guideline", dataset.config), dataset)
            estimates.append([f(data)["mean"] for f in estimators.IMPORTANCE_SAMPLING.values()])
        errors[size] = np.sqrt(np.mean((np.array(estimates) - truth) ** 2, axis=0))
    assert (errors[10_000] < errors[100] / 4).all()  # Theory says a tenth.
    assert (errors[10_000] < 0.05 * truth).all()


def test_confounding_biases_only_the_observed_propensities(tmp_path):
    def titration(obs):
        return np.where(obs[:, 4] * 300 < 199, 3, 2)

    write_dataset(titration, MOOD, tmp_path / "d.npz", 40_000, exploration=0.3, confounding=1)
    for propensities, unbiased in (("true", True), ("observed", False)):
        result = evaluate_offline(titration, tmp_path / "d.npz", propensities=propensities)
        for name in estimators.IMPORTANCE_SAMPLING:
            estimate, truth = result["estimates"][name], result["true_value"]
            # Those who completed the titration were the ones who needed a high dose.
            assert (estimate["low"] < truth["high"]) == unbiased, name
            assert estimate["high"] > truth["low"], name
        warnings = " ".join(result["warnings"])
        assert ("these propensities leave out" in warnings) != unbiased
        assert "fitted Q cannot see" in warnings


def test_continuous_actions_need_densities(tmp_path):
    path = tmp_path / "d.npz"
    write_dataset("guideline", "Circadian-v0", path, 20_000, exploration=0.5, horizon=2)
    result = evaluate_offline("guideline", path, exploration=0.3)
    estimate, truth = result["estimates"]["weighted_is"], result["true_value"]
    assert estimate["low"] < truth["high"]
    assert truth["low"] < estimate["high"]
    assert not truth["low"] < result["behaviour_value"]["mean"] < truth["high"]
    with pytest.raises(InputError, match="two densities"):
        evaluate_offline("guideline", path)


def test_a_user_s_estimator_plugs_in(cli, small, tmp_path, monkeypatch):
    (tmp_path / "own_estimators.py").write_text("def rows(logged): return len(logged.rewards)")
    monkeypatch.syspath_prepend(tmp_path)
    line = ["ope", small, "--policy=random", "--patients=100", "--estimator=own_estimators:rows"]
    rows = read_dataset(small).header["rows"]
    estimates = cli(*line, "--json").json()["estimates"]
    assert estimates["own_estimators:rows"] == {"mean": rows, "low": None, "high": None}
    text = cli(*line).out
    assert all(words in text for words in ("True value", "Fitted Q", ":rows", "is withheld"))


@pytest.mark.parametrize(
    ("argument", "named"),
    [
        ("--propensities=hidden", "observed"),
        ("--patients=0", "patients"),
        ("--estimator=math:nothing", "cannot import"),
        ("--estimator=math", "not callable"),
        ("--estimator=builtins:type", "must give a number"),
    ],
)
def test_bad_input_is_named(cli, small, argument, named):
    result = cli("ope", small, "--policy=guideline", argument)
    assert result.status == 2
    assert named in result.err


def test_data_that_the_simulator_would_not_give_are_refused(tmp_path):
    header = write_dataset("random", MOOD, tmp_path / "d.csv", 20)
    (tmp_path / "d.csv.json").write_text(json.dumps(header | {"settings": {"peak_effect": 0.3}}))
    with pytest.raises(InputError, match="do not reproduce"):
        evaluate_offline("guideline", tmp_path / "d.csv")
    pd.read_csv(tmp_path / "d.csv").head(80).to_csv(tmp_path / "d.csv", index=False)
    with pytest.raises(InputError, match="80 rows of 160"):
        evaluate_offline("guideline", tmp_path / "d.csv")
