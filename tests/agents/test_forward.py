"""A loaded run answers in NumPy as SB3 does in torch, and without importing it."""

import io
import itertools
import json
import shutil
import subprocess
import sys
import zipfile
from typing import get_args

import numpy as np
import pytest
import torch

import psych_envs
from psych_envs import InputError, load_policy
from psych_envs.agents.forward import Forward
from psych_envs.agents.launch import Network
from psych_envs.agents.models import build_model
from psych_envs.agents.runs import read_run, write_run
from psych_envs.agents.weights import read_weights

MOOD, BOX = "MoodStabilizer-v0", "Circadian-v0"
KINDS, ACTIVATIONS = (get_args(Network.model_fields[x].annotation) for x in ("kind", "activation"))
NETWORKS = [
    (env_id, algo, {"kind": kind, "activation": activation, "layers": layers})
    for env_id, algo in [(MOOD, "dqn"), (MOOD, "ddqn"), (MOOD, "ppo"), (BOX, "ppo")]
    for kind, activation, layers in itertools.product(KINDS, ACTIVATIONS, ([], [9], [6] * 6))
    if kind != "layernorm" or (env_id == BOX and layers)
]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize(("env_id", "algo", "network"), NETWORKS, ids=str)
def test_every_network_answers_as_in_sb3(env_id, algo, network, tiny_run, tmp_path):
    run = read_run(tiny_run(env_id))
    settings = {"algo": algo, "agent": {}, "network": Network(**network)}
    launch = run.launch.model_copy(update=settings)
    write_run(tmp_path, run.model_copy(update={"launch": launch, "reward_scale": 0.25}))
    model = build_model(launch, psych_envs.make_sb3_vec(env_id, 1), "cpu")
    sb3 = model.policy.requires_grad_(False)
    for values in sb3.state_dict().values():  # Or ones and zeros would hide a term left out.
        values.normal_(0, 0.6)
    model.save(tmp_path / "model.zip")
    policy, obs = load_policy(tmp_path), torch.randn(200, len(run.fields))

    for asked in (obs.numpy(), obs.numpy()[0], obs.numpy()[:1]):
        assert_close(policy.predict(asked)[0], sb3.predict(asked, deterministic=True)[0])
    if algo != "ppo":
        assert_close(policy.action_values(obs.numpy()), 4 * sb3.q_net(obs).numpy())
    elif env_id == MOOD:
        expected = sb3.get_distribution(obs).distribution.probs.numpy()
        assert_close(policy.action_probabilities(obs.numpy()), expected)
    if network["kind"] == "attention":
        layer = getattr(sb3, "q_net", sb3).features_extractor
        assert_close(policy.attention(obs.numpy()), layer.weights(obs).numpy())
    torch.testing.assert_close(policy.learner.state_dict(), sb3.state_dict(), rtol=0, atol=0)


def test_weights_are_read_whatever_their_layout(tmp_path):
    block = torch.arange(24.0)
    state = {"part": block[3:9], "turned": block.view(4, 6).T[1:], "wide": block.double()}
    torch.save(state, saved := io.BytesIO())
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("policy.pth", saved.getvalue())
    expected = {name: values.numpy() for name, values in state.items()}
    np.testing.assert_equal(read_weights(tmp_path / "model.zip"), expected)


@pytest.mark.parametrize("kept_bytes", [0, 8])
def test_weights_with_too_few_numbers_are_refused(kept_bytes, tmp_path):
    torch.save({"bias": torch.ones(6)}, saved := io.BytesIO())
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(cut := io.BytesIO(), "w") as archive:
        for name in whole.namelist():
            archive.writestr(name, whole.read(name)[: kept_bytes if "/data/" in name else None])
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("policy.pth", cut.getvalue())
    with pytest.raises(ValueError):
        read_weights(tmp_path / "model.zip")


@pytest.mark.parametrize("change", [{"layers": [3]}, {"layers": []}, {"kind": "attention"}])
def test_weights_of_another_network_are_refused(change, tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run(MOOD), tmp_path / "run")
    run = read_run(folder)
    write_run(folder, run.model_copy(update={"launch": run.launch.but(network=change)}))
    with pytest.raises(InputError, match=r"model\.zip"):
        load_policy(folder)


def test_a_change_to_the_learners_weights_shows_in_the_policy(tiny_run):
    policy = load_policy(tiny_run(MOOD))
    for action in (1, 4):
        with torch.no_grad():
            policy.learner.action_net.bias[action] = 1e4 * action
        assert policy.predict(np.zeros(7))[0] == action


def test_commands_import_torch_only_to_sample_and_then_seed_it(tiny_run, tmp_path):
    run, visits = str(tiny_run(MOOD)), str(tmp_path / "visits.csv")
    lines = [
        ["recommend", run, "--template", visits],
        ["recommend", run, visits],
        ["evaluate", MOOD, "--policy", run, "--patients=5", "--no-score"],
    ]
    program = f"""
import sys, psych_envs
from psych_envs.cli.main import run
assert not any(map(run, {lines!r}))
assert not {{"torch", "stable_baselines3", "pandas", "matplotlib"}} & set(sys.modules)
policy = psych_envs.load_policy({run!r})
print(psych_envs.evaluate(policy, {MOOD!r}, 20, deterministic=False).returns.tolist())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    expected = psych_envs.evaluate(load_policy(run), MOOD, 20, deterministic=False).returns
    assert json.loads(done.stdout.splitlines()[-1]) == expected.tolist()


@pytest.mark.parametrize("name", ["action_net.bias", "pi_features_extractor.gain"])
def test_a_vector_that_numpy_would_stretch_is_refused(name, tiny_run):
    policy = load_policy(tiny_run(MOOD))
    weights = {key: value.numpy() for key, value in policy.learner.state_dict().items()}
    with pytest.raises(ValueError, match="wrong length"):
        Forward(policy.run.launch, weights | {name: weights[name][:1]}, 7, 5)
