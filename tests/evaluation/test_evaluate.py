import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import psych_envs
from psych_envs import InputError, evaluate
from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.engine.batch import spread_seed
from psych_envs.evaluation import constant, rollout
from psych_envs.evaluation.actors import always
from psych_envs.evaluation.constant import best_constant_action
from psych_envs.stats import intervals

MOOD = "MoodStabilizer-v0"


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_returns_equal_a_plain_loop_over_gym_make(env_id):
    env, returns = gym.make(env_id, split="test"), []
    for seed in spread_seed(4, 6):
        env.reset(seed=int(seed))
        total, done = 0.0, False
        while not done:
            _, reward, terminated, truncated, _ = env.step(env.unwrapped.guideline_action())
            total, done = total + reward, terminated or truncated
        returns.append(total)
    table = evaluate("guideline", env_id, 6, 4).table
    assert list(table["return"]) == returns
    np.testing.assert_allclose(table.filter(regex="^reward_").sum(axis=1), returns, atol=1e-9)


def test_a_patient_is_the_same_however_many_are_evaluated_and_however_batched(monkeypatch):
    many = evaluate("random", MOOD, 50).returns
    monkeypatch.setattr(rollout, "BATCH", 7)
    np.testing.assert_array_equal(evaluate("random", MOOD, 20).returns, many[:20])


def test_a_cohort_is_evaluated_in_order(monkeypatch):
    monkeypatch.setattr(rollout, "BATCH", 2)
    cohort = [{"mood": mood} for mood in (31, 42, 53)]
    assert list(evaluate("random", MOOD, 5, cohort=cohort).table["first_mood"]) == [
        31,
        42,
        53,
        31,
        42,
    ]


def test_every_form_of_policy_gives_the_same_result():
    class Predictor:
        def predict(self, obs, deterministic=False):
            assert deterministic
            return np.where(obs[:, 5] < 0.45, 3, 1), None

    forms = [
        lambda obs: 3 if obs[5] < 0.45 else 1,
        lambda obs: np.where(obs[:, 5] < 0.45, 3, 1),
        Predictor(),
    ]
    # Seven patients and seven fields, so that mixing up rows and columns raises no error.
    first, *others = (evaluate(form, MOOD, 7).returns for form in forms)
    np.testing.assert_array_equal(others, [first, first])


def test_a_recurrent_policy_gets_its_state_back():
    class Counter:
        def predict(self, obs, state=None, episode_start=None, deterministic=True):
            assert episode_start.all() == (state is None)
            count = 0 if state is None else state + 1
            return np.full(len(obs), 4 if count < 3 else 2), count

    by_clock = evaluate(lambda obs: 4 if obs[6] < 3 / 8 else 2, MOOD, 9)
    np.testing.assert_array_equal(evaluate(Counter(), MOOD, 9).returns, by_clock.returns)


@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_model_under_vecnormalize_gets_what_it_was_trained_on(norm_obs, tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    venv = VecNormalize(psych_envs.make_sb3_vec(MOOD, 32), norm_obs=norm_obs)
    model = PPO("MlpPolicy", venv, n_steps=8, seed=0).learn(512)
    expected = evaluate(
        lambda obs: model.predict(venv.normalize_obs(obs), None, None, True)[0], MOOD, 30
    )
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    if norm_obs:
        with pytest.raises(InputError, match=r"VecNormalize\.load"):
            evaluate(loaded, MOOD, 30)
        loaded = PPO.load(tmp_path / "model", env=venv)
    for policy in (model, model.predict, loaded):
        np.testing.assert_array_equal(evaluate(policy, MOOD, 30).returns, expected.returns)


def test_the_best_constant_is_the_best_on_other_patients_too():
    means = [evaluate(always(action), MOOD, 5000).returns.mean() for action in range(5)]
    assert best_constant_action(configure(MOOD)) == np.argmax(means)
    full_light = evaluate(always([0, 1, 0, 1.0]), "Circadian-v0", 1).returns[0]
    assert evaluate("constant", "Circadian-v0", 1).returns[0] > full_light + 10


def test_the_best_constant_is_chosen_without_the_test_patients(monkeypatch):
    monkeypatch.setattr(constant, "DISCRETE_PATIENTS", 1)  # So that the splits disagree.
    monkeypatch.setattr(constant, "cached", lambda config, key, compute: compute())

    def best(split, **settings):
        means = [evaluate(always(a), MOOD, 1, split=split, **settings).returns for a in range(5)]
        return np.argmax(means)

    cases = [{"first_dose_mg": dose} for dose in (100, 150, 200, 250)]
    chosen = [best_constant_action(configure(MOOD, split="test", **case)) for case in cases]
    assert chosen == [best("validation", **case) for case in cases]
    assert chosen != [best("test", **case) for case in cases]


def test_shares_of_actions_count_only_the_steps_that_were_taken():
    result = evaluate(lambda obs: 4 if obs[6] == 0 else 2, MOOD, 200, dropout_rate=0.3)
    first = 200 / result.table["steps"].sum()
    assert first > 1 / 4
    assert list(result["actions"].values()) == pytest.approx([0, 0, 1 - first, 0, first])
    assert result.table.filter(regex="^reward_").sum(axis=1).tolist() == pytest.approx(
        result.returns
    )
    steady = evaluate(always([0.5, 3, 0, -0.25]), "Circadian-v0", 20, dropout_rate=0.3)
    assert list(steady["mean_action"].values()) == pytest.approx([0.5, 1, 0, -0.25])


def test_a_subgroup_has_the_results_of_its_own_patients():
    result = evaluate("guideline", MOOD, 300)
    theirs = result.table.query("first_depression >= 0.6")
    group = result["subgroups"]["depression 0.6 or more"]
    assert group["patients"] == len(theirs) < 100
    for name, found in ({"return": group["return"]} | group["outcomes"]).items():
        assert found["mean"] == pytest.approx(theirs[name].mean()), name
    improved = group["outcomes"]["improved"]
    wilson = stats.binomtest(int(theirs["improved"].sum()), len(theirs)).proportion_ci(
        method="wilson"
    )
    assert (improved["low"], improved["high"]) == pytest.approx(tuple(wilson))


def test_the_score_runs_from_the_best_constant_to_the_oracle():
    floor, rule, top = (evaluate(p, MOOD, 100) for p in ("constant", "guideline", "oracle"))
    assert (floor["score"]["mean"], top["score"]["mean"]) == (0, pytest.approx(1))
    low, middle, high = (result.returns.mean() for result in (floor, rule, top))
    assert rule["score"]["mean"] == pytest.approx((middle - low) / (high - low))
    assert rule["regret"]["mean"] == pytest.approx(high - middle)


def test_against_is_a_paired_t_interval():
    rule, chance = evaluate("guideline", MOOD, 300), evaluate("random", MOOD, 300)
    difference = rule.against(chance)["return"]
    expected = stats.ttest_rel(rule.returns, chance.returns).confidence_interval()
    assert (difference["low"], difference["high"]) == pytest.approx(tuple(expected))
    with pytest.raises(InputError, match="different patients"):
        rule.against(evaluate("random", MOOD, 300, seed=1))


def test_one_deterministic_patient_gets_no_interval():
    result = evaluate("guideline", "Circadian-v0", 10)
    assert result["identical_episodes"]
    assert result["return"] == {"mean": pytest.approx(result.returns[0]), "low": None, "high": None}


def test_a_run_brings_its_observation_set_and_is_refused_elsewhere(tiny_run):
    policy = psych_envs.load_policy(tiny_run("MoodStabilizerHistory-v0"))
    assert evaluate(policy, MOOD, 5)["settings"]["observation"] == "history"
    with pytest.raises(InputError, match="trained on MoodStabilizerHistory-v0"):
        evaluate(policy, "EscitalopramDose-v0")
    with pytest.raises(InputError, match="shape"):
        evaluate(policy, MOOD, observation="paper")


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (lambda rng: intervals.mean_interval(rng.exponential(2, 400)), 2),
        (lambda rng: intervals.share_interval(1.0 * (rng.random(400) < 0.04)), 0.04),
        # The mean of a normal below its 10th percentile is -pdf(1.2816) / 0.1.
        (lambda rng: intervals.worst_tenth_interval(rng.normal(size=2000)), -1.75498),
        (
            lambda rng: intervals.ratio_interval(
                (shared := rng.normal(0, 3, 400)) + rng.normal(3, 2, 400), shared + 4
            ),
            0.75,
        ),
    ],
)
def test_intervals_cover_a_known_answer_95_times_in_100(estimate, truth):
    rng = np.random.default_rng(0)
    estimates = [estimate(rng) for _ in range(2000)]
    assert 0.93 < np.mean([e["low"] <= truth <= e["high"] for e in estimates]) < 0.97


@given(st.integers(1, 60), st.integers(0, 60))
def test_share_interval_is_wilsons(patients, events):
    events = min(events, patients)
    ours = intervals.share_interval(1.0 * (np.arange(patients) < events))
    wilson = stats.binomtest(events, patients).proportion_ci(method="wilson")
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(wilson), abs=1e-12)


def test_one_patient_in_many_episodes_gets_no_interval():
    result = evaluate("guideline", "EscitalopramPKPD-v0", 200, cohort=[{"age_years": 40}])
    for estimate in (result["return"], result["outcomes"]["remission"]):
        assert (estimate["low"], estimate["high"]) == (None, None)
    assert result["subgroups"]["under the age limit"]["patients"] == 1


def test_a_repeated_cohort_has_the_interval_of_its_patients_means():
    result = evaluate("guideline", MOOD, 600, cohort=12)
    expected = stats.ttest_1samp(result.returns.reshape(50, 12).mean(axis=0), 0)
    ends = (result["return"]["low"], result["return"]["high"])
    assert ends == pytest.approx(tuple(expected.confidence_interval()))


def test_a_share_in_a_repeated_cohort_covers_the_populations():
    rng, patients, covered = np.random.default_rng(0), np.arange(2000) % 20, []
    for _ in range(1000):
        remitted = 1.0 * (rng.random(2000) < rng.beta(0.4, 0.6, 20)[patients])
        found = intervals.share_interval(remitted, patients)
        covered.append(found["low"] <= 0.4 <= found["high"])
    assert 0.93 < np.mean(covered) < 0.98


def test_no_interval_is_given_where_the_data_cannot_bound_it():
    unbounded = intervals.ratio_interval(np.array([1.0, 2, 3]), np.array([-4.0, 1, 6]))
    assert unbounded == {"mean": 2, "low": None, "high": None}
    assert intervals.worst_tenth_interval(np.arange(10.0)) == {"mean": 0, "low": None, "high": None}
