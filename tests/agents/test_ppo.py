"""Our PPO against SB3's own code, on the same weights and the same batch."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

import psych_envs
from psych_envs.agents import ppo
from psych_envs.agents.launch import Launch
from psych_envs.agents.models import build_model
from psych_envs.agents.networks import Columns
from psych_envs.agents.ppo import OptionalBaselinePPO
from psych_envs.agents.trainees import _AsLearned

MOOD, CIRCADIAN = "MoodStabilizer-v0", "Circadian-v0"
AGENT = {"n_steps": 12, "batch_size": 32, "n_epochs": 3, "learning_rate": 0.003, "ent_coef": 0.05}
NETWORKS = [
    (MOOD, {}),
    (MOOD, {"layers": []}),
    (MOOD, {"kind": "attention", "activation": "tanh"}),
    (CIRCADIAN, {"log_std_init": -0.5}),
    (CIRCADIAN, {"kind": "layernorm"}),
]


def learner(env, network=None, bootstrap=True, **agent):
    """A model whose actor is far from even, on short episodes of mixed lengths."""
    network = {"layers": [16, 8]} | (network or {})
    launch = Launch(env=env, algo="ppo", agent=AGENT | agent, network=network)
    venv = psych_envs.make_sb3_vec(env, 8, horizon=5, dropout_rate=0.1)
    model = build_model(launch, _AsLearned(venv, 0.1, bootstrap), "cpu")
    model.policy.action_net.weight.data *= 100
    model.set_logger(Logger(None, []))
    return model


def collect(model, how=ppo.OptionalBaselinePPO, rollouts=1):
    _, callback = model._setup_learn(1000)
    for _ in range(rollouts):
        assert how.collect_rollouts(model, model.env, callback, model.rollout_buffer, model.n_steps)
    return model.rollout_buffer


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize(
    ("env", "network", "agent"),
    [(*case, {}) for case in NETWORKS]
    + [
        (MOOD, {}, agent)
        for agent in (
            {"clip_range": 0.01, "clip_range_vf": 0.01},
            {"normalize_advantage": False, "vf_coef": 2.0, "max_grad_norm": 1000.0},
            {"batch_size": 19},  # The last batch has one sample.
            {"target_kl": 1e-4},
            {"baseline": False},
        )
    ],
)
def test_the_update_and_its_log_are_sb3s(env, network, agent, monkeypatch):
    ours, theirs = (learner(env, network, **agent) for _ in range(2))
    before = copy.deepcopy(ours.policy.state_dict())
    theirs.rollout_buffer = buffer = copy.deepcopy(collect(ours))
    if "baseline" in agent:
        buffer.advantages = buffer.returns
    # SB3 numbers its samples env by env, and we number ours step by step.
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(96), (3, 1)), axis=1)
    monkeypatch.setattr(np.random, "permutation", lambda size: next(dealt))
    for _ in range(2):  # The second starts from the optimiser's stored state.
        dealt = iter(orders % 12 * 8 + orders // 12)
        ours.train()
        dealt = iter(orders)
        PPO.train(theirs)

    assert not torch.allclose(before["action_net.bias"], ours.policy.action_net.bias, atol=1e-3)
    close = {"rtol": 1e-3, "atol": 2e-5}
    torch.testing.assert_close(ours.policy.state_dict(), theirs.policy.state_dict(), **close)
    moments = [model.policy.optimizer.state_dict()["state"] for model in (ours, theirs)]
    torch.testing.assert_close(*moments, **close)
    assert ours.logger.name_to_value == pytest.approx(theirs.logger.name_to_value, 1e-3, 1e-5)
    assert ours.logger.name_to_excluded == theirs.logger.name_to_excluded
    assert (ours._n_updates < 6) == ("target_kl" in agent)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize(("env", "network"), NETWORKS)
def test_the_same_actions_give_sb3s_rollout_and_advantages(env, network, bootstrap, monkeypatch):
    theirs, drawn = learner(env, network, bootstrap), []
    theirs.policy.register_forward_hook(lambda _, obs, out: drawn.append(out[0].view(8, -1).T))
    expected = collect(theirs, PPO, rollouts=2)
    monkeypatch.setattr(ppo, "_sample", lambda head: drawn.pop(0))
    monkeypatch.setattr(ppo, "_CHUNK", 40)
    found = collect(learner(env, network, bootstrap), rollouts=2)
    for name in ("observations", "actions", "episode_starts"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    for name in ("rewards", "values", "log_probs", "advantages", "returns"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-4, 1e-5)


@pytest.mark.parametrize(("env", "network"), NETWORKS)
@torch.no_grad()
def test_actions_are_drawn_from_the_policy_s_distribution(env, network):
    model = learner(env, network)
    obs, columns = torch.tensor(model.env.reset()[:1]), Columns(model.policy)
    drawn = ppo._sample(columns.actor(columns.features(obs.repeat(40_000, 1))))
    law = model.policy.get_distribution(obs).distribution
    if env == MOOD:
        assert law.probs.std() > 0.02
        assert drawn[0].bincount() / 40_000 == pytest.approx(law.probs[0], abs=0.01)
    else:
        assert drawn.mean(1) == pytest.approx(law.mean[0], abs=0.02)
        assert drawn.std(1) == pytest.approx(law.stddev[0], rel=0.02)


def test_plain_sb3_carries_on_training_from_the_archive(tmp_path):
    learner(MOOD).learn(96).save(tmp_path / "model.zip")
    model = PPO.load(tmp_path / "model.zip", psych_envs.make_sb3_vec(MOOD, 8)).learn(96)
    assert {state["step"].item() for state in model.policy.optimizer.state.values()} == {2 * 9}


def test_state_dependent_exploration_still_trains():
    model = learner(CIRCADIAN, use_sde=True)
    before = model.policy.log_std.detach().clone()
    assert not torch.equal(model.learn(96).policy.log_std, before)


@pytest.mark.parametrize("algo", ["ppo", "ddqn"])
def test_annealing_follows_a_budget_of_episodes_that_end_early(algo, tmp_path):
    agent = {"learning_rate": 0.01} | ({"n_steps": 4} if algo == "ppo" else {"learning_starts": 0})
    settings = {"n_envs": 32, "anneal": True, "agent": agent | {"batch_size": 128}}
    settings |= {"episodes": 1000, "environment": {"dropout_rate": 0.5}, "validations": 1}
    psych_envs.train(MOOD, algo, out=tmp_path, **settings)
    log = pd.read_csv(tmp_path / "progress.csv").dropna(subset="train/learning_rate")
    due = 0.01 * (1 - log["episodes"] / 1000).clip(0)
    np.testing.assert_allclose(log["train/learning_rate"], due, atol=3e-4)
    assert log["train/learning_rate"].iloc[-1] == 0


def test_a_wrapper_around_the_env_sees_every_step():
    venv = VecNormalize(psych_envs.make_sb3_vec("MoodStabilizer-v0", 8))
    OptionalBaselinePPO("MlpPolicy", venv, n_steps=8, n_epochs=1).learn(64)
    assert round(venv.obs_rms.count) == 8 + 64
