"""A user's policy gets the score that a plain loop over `gym.make` gives it, or is refused."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import psych_envs
from psych_envs import InputError, evaluate
from psych_envs.engine.batch import spread_seed
from psych_envs.evaluation import rehearsal, rollout

MOOD = "MoodStabilizer-v0"


def plain_loop(act, env, patients, reset=lambda: None):
    returns = []
    for seed in spread_seed(0, patients):
        obs, _ = env.reset(seed=int(seed))
        reset()
        total, done = 0.0, False
        while not done:
            obs, reward, terminated, truncated, _ = env.step(act(obs))
            total, done = total + reward, terminated or truncated
        returns.append(total)
    return returns


def best_action(model):
    return lambda obs: model.predict(obs, deterministic=True)[0]


def untrained(env, learner=PPO):
    """Large random weights, so that the actions turn on every detail of the observation."""
    model = learner("MlpPolicy", env, seed=0)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)
    return model


class Climber:
    """Turns round whenever the first field fell; one extra or misplaced call changes its course."""

    def reset(self):
        self.last, self.calls, self.action = -1.0, 0, 1

    def __call__(self, obs):
        self.calls += 1
        if obs[0] + obs[5] < self.last or self.calls % 3 == 0:
            self.action = 3 - self.action
        self.last = obs[0] + obs[5]
        return self.action


class PredictingClimber(Climber):
    def predict(self, obs, state=None, episode_start=None, deterministic=True):
        return self(obs), None


@pytest.mark.parametrize("env_id", [MOOD, "EscitalopramDoseHarsh-v0", "EscitalopramPKPD-v0"])
@pytest.mark.parametrize("form", [Climber(), Climber().__call__, PredictingClimber()])
def test_a_policy_with_memory_meets_whole_episodes(env_id, form, monkeypatch):
    monkeypatch.setattr(rollout, "BATCH", 7)
    truth = Climber()
    expected = plain_loop(truth, gym.make(env_id, split="test"), 20, truth.reset)
    assert list(evaluate(form, env_id, 20).returns) == expected


def test_a_function_without_reset_is_called_once_a_step_in_order():
    seen, expected = [], []
    evaluate(lambda obs: seen.append(obs) or len(seen) % 5, MOOD, 3)
    plain_loop(lambda o: expected.append(o) or len(expected) % 5, gym.make(MOOD, split="test"), 3)
    np.testing.assert_array_equal(seen, expected)


def test_a_dataset_and_its_replay_keep_the_memory_too(tmp_path):
    psych_envs.write_dataset(Climber(), MOOD, tmp_path / "d.npz", 30, exploration=0.5)
    arrays, policy, advice = psych_envs.read_dataset(tmp_path / "d.npz").arrays, Climber(), []
    for step, obs in zip(arrays["steps"], arrays["observations"], strict=True):
        if step == 0:
            policy.reset()
        advice.append(policy(obs))
    chances = np.where(arrays["actions"] == advice, 0.6, 0.1)
    np.testing.assert_allclose(arrays["action_probabilities"], chances)
    seen = []
    spy = {"spy": lambda logged: seen.append(logged.target) or 0.0}
    psych_envs.evaluate_offline(Climber(), tmp_path / "d.npz", estimators=spy, patients=2)
    np.testing.assert_array_equal(seen[0], arrays["actions"] == advice)


def test_functions_that_need_a_batch_or_return_a_pair():
    class LikeD3rlpy:
        def predict(self, x):
            assert x.ndim > 1, "Input must have batch dimension."
            return np.where(x[:, 5] < 0.45, 3, 1)

    forms = [
        LikeD3rlpy(),
        lambda obs: LikeD3rlpy().predict(obs),
        lambda obs: (LikeD3rlpy().predict(obs), None),
        lambda obs: np.array([3 if row[5] < 0.45 else 1 for row in obs.tolist()]),
        lambda obs: (np.array(3 if obs[5] < 0.45 else 1), None),
        lambda obs: LikeD3rlpy().predict(obs[None]),
        lambda obs: torch.where(torch.as_tensor(obs)[..., 5] < 0.45, 3, 1),
        lambda state: 3 if state[5] < 0.45 else 1,
    ]
    expected = plain_loop(forms[-1], gym.make(MOOD, split="test"), 7)
    for form in forms:
        assert list(evaluate(form, MOOD, 7).returns) == expected
    light = [0, 1.0, 0, 1.0]
    expected = plain_loop(lambda obs: np.array(light), gym.make("Circadian-v0"), 1)
    for form in (lambda obs: tuple(light), lambda obs: (np.array(light), None)):
        assert list(evaluate(form, "Circadian-v0", 1).returns) == expected


def test_a_broken_function_shows_its_own_error():
    with pytest.raises(ZeroDivisionError):
        evaluate(lambda obs: 1 // 0, MOOD, 3)
    with pytest.raises(InputError, match="from 0 to 4"):
        evaluate(lambda obs: 7, MOOD, 3)


class Halving(gym.Wrapper):
    def step(self, action):
        obs, *rest = self.env.step(action)
        return obs / 2, *rest


class Shaping(gym.Wrapper):
    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs, reward - action, *rest


WRAPPERS = {
    "rescaled": lambda env: wrappers.RescaleObservation(env, np.float32(0), np.float32(1)),
    "stacked": lambda env: wrappers.FrameStackObservation(env, 3),
    "squared": lambda env: wrappers.TransformObservation(env, np.square, env.observation_space),
    "by hand": lambda env: Halving(env),
    "reversed": lambda env: wrappers.TransformAction(env, lambda a: 3 - a % 4, env.action_space),
}


@pytest.mark.parametrize("env_id", [MOOD, "EscitalopramDose-v0"])
@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_model_is_refused_bare_and_scored_wrapped(env_id, wrapper, monkeypatch):
    monkeypatch.setattr(rehearsal, "SIDE_BY_SIDE", 8)
    model = untrained(wrapper(gym.make(env_id)))
    for wrong in (None, wrappers.RecordEpisodeStatistics):
        with pytest.raises(InputError, match="wrapper="):
            evaluate(model, env_id, 20, wrapper=wrong)
    expected = plain_loop(best_action(model), wrapper(gym.make(env_id, split="test")), 20)
    for policy in (model, best_action(model)):
        assert list(evaluate(policy, env_id, 20, wrapper=wrapper).returns) == expected


def test_an_action_wrapper_is_applied_too():
    def wrapper(env):
        return wrappers.RescaleAction(env, np.float32(0), np.float32(10))

    model = untrained(wrapper(gym.make("Circadian-v0")))
    with pytest.raises(InputError, match="action space"):
        evaluate(model, "Circadian-v0", 2)
    expected = plain_loop(best_action(model), wrapper(gym.make("Circadian-v0")), 2)
    assert evaluate(model, "Circadian-v0", 2, wrapper=wrapper).returns == pytest.approx(expected)


def test_normalize_observation_keeps_the_statistics_of_training(tmp_path):
    env = wrappers.NormalizeObservation(gym.make(MOOD))
    plain_loop(lambda obs: 3, env, 10)
    model, trained = untrained(env), copy.deepcopy(env.obs_rms)
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")

    def frozen(env):
        env = wrappers.NormalizeObservation(env)
        env.obs_rms, env.update_running_mean = trained, False
        return env

    expected = plain_loop(best_action(model), frozen(gym.make(MOOD, split="test")), 20)
    for policy, wrapper in ((model, wrappers.NormalizeObservation), (loaded, frozen)):
        assert list(evaluate(policy, MOOD, 20, wrapper=wrapper).returns) == expected
        with pytest.raises(InputError, match="observation space"):
            evaluate(policy, MOOD, 20)
    assert env.obs_rms.count == trained.count
    with pytest.raises(InputError, match="obs_rms"):
        evaluate(loaded, MOOD, 20, wrapper=wrappers.NormalizeObservation)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (lambda env: wrappers.TimeLimit(env, 3), "horizon="),
        (lambda env: gym.make(MOOD), "wraps the env that it is given"),
        (WRAPPERS["stacked"], "observation space"),
        ([WRAPPERS["stacked"]], "must be a function"),
    ],
)
def test_a_wrapper_that_does_not_fit_is_refused(wrapper, message):
    with pytest.raises(InputError, match=message):
        evaluate(untrained(gym.make(MOOD)), MOOD, 3, wrapper=wrapper)


def test_a_model_from_another_environment_of_the_same_shape_is_refused(tmp_path):
    model = untrained(gym.make("MoodStabilizerHistory-v0"))
    model.save(tmp_path / "model")
    for policy in (model, model.predict, PPO.load(tmp_path / "model")):
        with pytest.raises(InputError, match=r"MoodStabilizer|another environment"):
            evaluate(policy, "LithiumTDM-v0", 3)
        with pytest.raises(InputError, match=r"MoodStabilizer|another environment"):
            psych_envs.Recommender(policy, "LithiumTDM-v0")


def test_a_model_may_be_tested_under_other_parameters(tmp_path):
    untrained(gym.make("LithiumTDM-v0")).save(tmp_path / "model")
    model = PPO.load(tmp_path / "model")
    expected = plain_loop(best_action(model), gym.make("LithiumTDM-v0", horizon=9, split="test"), 3)
    assert list(evaluate(model, "LithiumTDM-v0", 3, horizon=9).returns) == expected


def test_a_bare_sb3_policy_is_refused():
    model = PPO("MlpPolicy", VecNormalize(psych_envs.make_sb3_vec(MOOD, 2)))
    for policy in (model.policy, model.policy.predict):
        with pytest.raises(InputError, match="the model itself"):
            evaluate(policy, MOOD, 3)


def test_a_dqn_is_refused_only_if_it_shows_signs_of_vecnormalize(tmp_path):
    model = DQN("MlpPolicy", gym.make(MOOD), learning_starts=10, seed=0).learn(50)
    model.save(tmp_path / "plain")
    expected = plain_loop(best_action(model), gym.make(MOOD, split="test"), 5)
    for env in (None, gym.make(MOOD)):
        assert list(evaluate(DQN.load(tmp_path / "plain", env=env), MOOD, 5).returns) == expected
    venv = VecNormalize(psych_envs.make_sb3_vec(MOOD, 2))
    DQN("MlpPolicy", venv, learning_starts=10, seed=0).learn(50).save(tmp_path / "normalised")
    with pytest.raises(InputError, match="VecNormalize"):
        evaluate(DQN.load(tmp_path / "normalised"), MOOD, 5)


def test_sampled_actions_follow_the_policy_and_repeat():
    model, chances = PPO("MlpPolicy", gym.make(MOOD)), [0.1, 0.2, 0.4, 0.25, 0.05]
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias.copy_(torch.tensor(chances).log())
    assert list(evaluate(model, MOOD, 10)["actions"].values()) == [0, 0, 1, 0, 0]
    before = torch.get_rng_state()
    first, second = (evaluate(model, MOOD, 2000, deterministic=False) for _ in range(2))
    assert list(first["actions"].values()) == pytest.approx(chances, abs=0.012)
    np.testing.assert_array_equal(first.returns, second.returns)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_sampled_dqn_explores_patient_by_patient():
    model = DQN("MlpPolicy", gym.make(MOOD))
    model.exploration_rate = 0.3
    with torch.no_grad():
        model.q_net.q_net[-1].bias[0] = 1e6
    shares = evaluate(model, MOOD, 2000, deterministic=False)["actions"]
    assert list(shares.values()) == pytest.approx([0.76, 0.06, 0.06, 0.06, 0.06], abs=0.012)


def test_action_shares_count_only_the_steps_that_were_taken():
    result = evaluate(lambda obs: 2 if obs[2] == 0 else 1, "EscitalopramDose-v0", 50)
    assert result["actions"]["Increase"] == 50 / result.table["steps"].sum()
    assert sum(result["actions"].values()) == pytest.approx(1)
    box = evaluate(lambda obs: [0, 3, -0.5, 1], "Circadian-v0", 2)
    assert (box["actions"], list(box["mean_action"].values())) == (None, [0, 1, -0.5, 1])


def test_a_wrapper_that_changes_only_rewards_need_not_be_given():
    model = untrained(wrappers.NormalizeReward(Shaping(gym.make(MOOD))))
    expected = plain_loop(best_action(model), gym.make(MOOD, split="test"), 5)
    assert list(evaluate(model, MOOD, 5).returns) == expected


def test_a_policy_may_carry_its_wrapper_to_other_tools(tmp_path):
    model = untrained(WRAPPERS["stacked"](gym.make(MOOD)))
    expected = evaluate(model, MOOD, 9, wrapper=WRAPPERS["stacked"]).returns
    model.wrapper = WRAPPERS["stacked"]
    psych_envs.write_dataset(model, MOOD, tmp_path / "d.npz", 9, exploration=0, split="test")
    rewards = psych_envs.read_dataset(tmp_path / "d.npz").arrays["rewards"]
    assert rewards.reshape(9, 8).sum(axis=1) == pytest.approx(expected)
    with pytest.raises(InputError, match="needs wrappers"):
        psych_envs.Recommender(model, MOOD)


def test_sb3s_frame_stack_is_recognised_even_after_loading(tmp_path):
    seeds = spread_seed(0, 6).tolist()
    venv = VecFrameStack(psych_envs.make_sb3_vec(MOOD, 6, split="test"), 3)
    untrained(venv).save(tmp_path / "model")
    model, expected = PPO.load(tmp_path / "model"), np.zeros(6)
    venv.seed(seeds)
    obs = venv.reset()
    for _ in range(8):
        obs, rewards, *_ = venv.step(best_action(model)(obs))
        expected += rewards
    assert evaluate(model, MOOD, 6).returns == pytest.approx(expected, rel=1e-6)


def test_wrappers_in_other_processes_and_unknown_vector_wrappers_are_refused():
    class Unknown(VecFrameStack): ...

    remote = SubprocVecEnv([lambda: WRAPPERS["squared"](gym.make(f"psych_envs:{MOOD}"))])
    for venv in (remote, Unknown(psych_envs.make_sb3_vec(MOOD, 2), 1)):
        with pytest.raises(InputError, match="trained under"):
            evaluate(untrained(venv), MOOD, 3)
        venv.close()


def test_a_new_vecnormalize_is_not_taken_for_the_trained_one(tmp_path):
    def normalised():
        return VecNormalize(psych_envs.make_sb3_vec(MOOD, 8))

    PPO("MlpPolicy", normalised(), n_steps=8).learn(64).save(tmp_path / "model")
    with pytest.raises(InputError, match="no statistics"):
        evaluate(PPO.load(tmp_path / "model", env=normalised()), MOOD, 3)


def test_a_policys_own_parameters_are_left_alone():
    class Batched:
        def reset(self, n): ...

        def predict(self, obs, state=None):
            return np.where(obs[:, 5] < 0.45, 3, 1), None

    def rule(obs, state=(0.45,)):
        return 3 if obs[5] < state[0] else 1

    np.testing.assert_array_equal(*(evaluate(x, MOOD, 9).returns for x in (Batched(), rule)))
