"""The parts that set the papers' learners apart from SB3's."""

import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples

import psych_envs
from psych_envs.agents.launch import Exploration
from psych_envs.agents.models import build_model
from psych_envs.studies.protocol import FOLDER, read_protocol

ESCITALOPRAM, CIRCADIAN = "EscitalopramDose-v0", "Circadian-v0"


def paper_model(env_id, **changes):
    launch = read_protocol(env_id)[1].but(**changes)
    model = build_model(launch, psych_envs.make_sb3_vec(env_id, launch.n_envs, seed=0), "cpu")
    model.set_logger(Logger(None, []))
    return model


def widths(module):
    return [m.out_features for m in module.modules() if isinstance(m, torch.nn.Linear)]


@pytest.mark.parametrize(("algo", "target"), [("dqn", 1 + 0.99 * 9), ("ddqn", 1 + 0.99 * 2)])
def test_double_dqn_scores_the_online_choice_with_the_target_network(algo, target):
    model = paper_model(ESCITALOPRAM, algo=algo)
    for network, values in ((model.q_net, [0, 5, 1, 0]), (model.q_net_target, [3, 2, 9, 4])):
        network.q_net[-1].weight.data.zero_()
        network.q_net[-1].bias.data = torch.tensor(values, dtype=torch.float32)
    obs, dones = torch.rand(2, 7), torch.tensor([[0.0], [1.0]])
    batch = ReplayBufferSamples(obs, torch.zeros(2, 1), obs, dones, torch.ones(2, 1))
    assert model.targets(batch).ravel().tolist() == pytest.approx([target, 1])


def test_attention_receives_gradients_and_is_trained():
    model = paper_model(ESCITALOPRAM)
    layer = model.q_net.features_extractor
    before = layer.scores.weight.detach().clone()
    model.learn(80)
    assert widths(model.q_net) == [7, 128, 64, 4]
    assert model.policy.optimizer.state[layer.scores.weight]["exp_avg"].abs().sum() > 0
    assert not torch.equal(layer.scores.weight, before)
    assert layer.weights(torch.rand(3, 7)).sum(dim=1).tolist() == pytest.approx([1, 1, 1])


def test_target_network_waits_for_its_gradient_steps():
    model = paper_model(ESCITALOPRAM, agent={"target_update_gradient_steps": 5})
    model.learn(60)  # Fills the buffer; learning has not started.
    copied = []
    for _ in range(10):
        model.train(1, 64)
        copied.append(torch.equal(model.q_net.q_net[0].weight, model.q_net_target.q_net[0].weight))
    assert copied == [False, False, False, False, True] * 2


def test_log_sd_head_receives_gradients_and_is_trained():
    model = paper_model(CIRCADIAN)
    head = model.policy.log_std_net
    before = head.weight.detach().clone()
    model.learn(300)
    assert model.policy.optimizer.state[head.weight]["exp_avg"].abs().sum() > 0
    assert not torch.equal(head.weight, before)
    sd = model.policy.get_distribution(torch.rand(2, 5)).distribution.stddev
    assert not torch.equal(sd[0], sd[1])


def test_circadian_networks_are_the_papers():
    policy = paper_model(CIRCADIAN).policy
    for stack in (policy.mlp_extractor.actor, policy.mlp_extractor.critic):
        kinds = " ".join(type(layer).__name__ for layer in stack)
        assert kinds == "Linear LayerNorm ReLU Linear LayerNorm ReLU Linear ReLU"
        assert widths(stack) == [256, 256, 128]
        square = stack[3].weight.detach()
        assert torch.allclose(square @ square.T, 2 * torch.eye(256), atol=1e-4)
    policy.action_net.bias.data.fill_(50)
    policy.log_std_net.bias.data = torch.tensor([-50.0, 50, -50, 50])
    normal = policy.get_distribution(torch.rand(1, 5)).distribution
    assert normal.mean.ravel().tolist() == pytest.approx([1] * 4)
    assert normal.stddev.log().ravel().tolist() == pytest.approx([-20, 2, -20, 2])


def test_without_a_baseline_the_advantages_are_discounted_returns():
    # Episodes end as terminated when the clock is observed, so that SB3 adds no last value.
    launch = read_protocol(CIRCADIAN)[1].but(n_envs=1, agent={"batch_size": 30})
    envs = psych_envs.make_sb3_vec(CIRCADIAN, 1, seed=0, observation="history")
    model = build_model(launch, envs, "cpu").learn(30)
    rewards = model.rollout_buffer.rewards.ravel()
    returns = [sum(0.99**k * r for k, r in enumerate(rewards[day:])) for day in range(30)]
    assert model.rollout_buffer.advantages.ravel() == pytest.approx(returns, abs=1e-3)


def test_epsilon_decays_and_then_falls_linearly():
    schedule = Exploration(start=1, decay=0.995, linear_below=0.85, end=0.02)
    epsilons = np.array([schedule.epsilon(k, k / 200) for k in range(201)])
    assert epsilons[:33] == pytest.approx(0.995 ** np.arange(33))  # 0.85 comes at 32.4.
    assert np.diff(epsilons[33:]) == pytest.approx(-0.83 / (200 - 32.42), rel=1e-3)
    assert epsilons[-1] == pytest.approx(0.02)


def test_plain_epsilon_schedules():
    assert Exploration(decay=0.5, end=0.1).epsilon(3, 0.1) == 0.125
    assert Exploration(decay=0.5, end=0.1).epsilon(4, 0.1) == 0.1
    linear = Exploration(start=0.7, end=0.1, fraction=0.5)
    assert [linear.epsilon(0, share) for share in (0, 0.25, 0.9)] == pytest.approx([0.7, 0.4, 0.1])


def test_train_runs_the_papers_launch_file(cli, tmp_path):
    done = cli("train", FOLDER / f"{ESCITALOPRAM}-agent.toml", "--out", tmp_path / "run", "--json")
    assert done.status == 0
    progress = pd.read_csv(tmp_path / "run" / "progress.csv")
    assert len(pd.read_csv(tmp_path / "run" / "episodes.csv")) >= 30
    assert progress["rollout/exploration_rate"].iloc[-1] == pytest.approx(0.86, abs=0.01)
    assert progress["validation/return"].count() == 6
    assert done.json()["validation_return"] == pytest.approx(progress["validation/return"].iloc[-1])
