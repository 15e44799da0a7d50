"""The calls that other libraries make on our environments and datasets."""

import sys
from types import SimpleNamespace

import gymnasium as gym
import minari
import minari.namespace
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from lockstep import assert_same, random_actions
from stable_baselines3.common.vec_env import DummyVecEnv

import psych_envs
from psych_envs import InputError

MOOD = "MoodStabilizer-v0"
LONG_SEED = 2**127 + 12345
makers = pytest.mark.parametrize("make", [gym.make, lambda *a, **k: gym.make_vec(*a, 3, **k)])


@makers
def test_an_unknown_keyword_is_also_the_type_error_that_torchrl_withdraws_it_on(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(MOOD, frameskip=1)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_torchrl_can_read_the_autoreset_mode(mode):
    assert gym.make_vec(MOOD, 2, autoreset_mode=mode.value).autoreset_mode is mode


@pytest.mark.parametrize(
    ("algo", "env_id"), [("PPO", MOOD), ("PPO", "Circadian-v0"), ("DQN", MOOD)]
)
def test_sbx_trains_on_the_batch_and_evaluate_takes_its_models(algo, env_id):
    learner = getattr(pytest.importorskip("sbx"), algo)
    venv = psych_envs.make_sb3_vec(env_id, 8, seed=0, info=False)
    settings = {"n_steps": 8} if algo == "PPO" else {}
    model = learner("MlpPolicy", venv, seed=0, **settings).learn(256)
    by_hand = psych_envs.evaluate(lambda obs: model.predict(obs, deterministic=True)[0], env_id, 9)
    found = psych_envs.evaluate(model, env_id, 9)
    np.testing.assert_allclose(found.returns, by_hand.returns, rtol=1e-4)
    assert np.isfinite(psych_envs.evaluate(model, env_id, 9, deterministic=False).returns).all()


def test_torchrl_itself():
    envs = pytest.importorskip("torchrl.envs")
    batch = gym.make_vec(MOOD, 3, autoreset_mode="Disabled")
    for env in (envs.GymEnv(MOOD), envs.GymWrapper(batch)):
        envs.check_env_specs(env)
        done = env.rollout(16, break_when_any_done=False)["next", "done"]
        assert (done.reshape(-1, 16).numpy() == (np.arange(16) % 8 == 7)).all()


@pytest.mark.parametrize("mode", [None, "ansi", "rgb_array"])
def test_call_answers_as_gymnasiums_loop_does(mode):
    """skrl renders through `call("render")`."""
    native, loop = (gym.make_vec(MOOD, 2, how, render_mode=mode) for how in (None, "sync"))
    for envs in (native, loop):
        envs.reset(seed=[4, 5])
        envs.step(np.array([4, 1]))
    for name in ("render", "reveal", "guideline_action"):
        assert_same(native.call(name), loop.call(name))
    for name in ("render_mode", "observation_space", "action_space", "np_random_seed"):
        assert native.get_attr(name) == loop.get_attr(name)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_env_method_and_render_answer_as_sb3s_loop_does(mode):
    native = psych_envs.make_sb3_vec(MOOD, 3, [4, 5, 6], render_mode=mode)
    loop = DummyVecEnv([lambda: gym.make(MOOD, render_mode=mode)] * 3)
    loop.seed(4)
    for venv in (native, loop):
        venv.reset()
        venv.step(np.array([4, 1, 3]))
    assert_same(native.render(), loop.render())
    for call in (["render"], ["reveal"], ["guideline_action"], ["get_wrapper_attr", "render_mode"]):
        for indices in (1, [2, 0]):
            assert_same(*(venv.env_method(*call, indices=indices) for venv in (native, loop)))
    # VecVideoRecorder would play an episode at 30 visits a second without this.
    assert native.metadata["render_fps"] == loop.metadata["render_fps"] == 2


def test_a_method_that_cannot_be_called_is_named_and_changes_nothing():
    venv = psych_envs.make_sb3_vec(MOOD, 2)
    venv.reset()
    before = venv.engine.state.tobytes()
    assert not venv.has_attr("levitate")
    for name in ("levitate", "reset", "step"):
        with pytest.raises(AttributeError, match=name):
            venv.env_method(name, indices=0)
    assert venv.engine.state.tobytes() == before


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("limit", [1, 3, 8, 9, -1, None])
def test_max_episode_steps_acts_as_gymnasiums_time_limit(mode, limit):
    settings = {"max_episode_steps": limit, "dropout_rate": 0.1}
    native = gym.make_vec(MOOD, 3, autoreset_mode=mode, **settings)
    loop = gym.make_vec(MOOD, 3, "sync", {"autoreset_mode": mode}, **settings)
    assert_same(native.reset(seed=[1, 2, 3]), loop.reset(seed=[1, 2, 3]))
    for actions in random_actions(loop.action_space, 30):
        assert_same(result := native.step(actions), loop.step(actions))
        if mode is AutoresetMode.DISABLED and (done := result[2] | result[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": done}) for envs in (native, loop)))


@pytest.mark.parametrize("limit", [0, -2, 2.5, "8"])
def test_a_bad_step_limit_is_refused(limit):
    with pytest.raises(InputError, match="max_episode_steps"):
        gym.make_vec(MOOD, 2, max_episode_steps=limit)


@makers
@pytest.mark.parametrize("cohort", [None, 7])
def test_np_random_seed_replays_an_env_that_was_given_no_seed(make, cohort):
    env, other = make(MOOD, cohort=cohort), make(MOOD, cohort=cohort)
    (action,) = random_actions(env.action_space, 1)
    first = [env.reset(), env.step(action), env.reset()]
    assert_same([other.reset(seed=env.np_random_seed), other.step(action), other.reset()], first)
    other.reset(seed=5)
    assert other.np_random_seed == 5


def test_every_bit_of_a_long_seed_counts_in_every_interface():
    env = gym.make(MOOD)
    seeds = [LONG_SEED, LONG_SEED % 2**64, LONG_SEED + 1, LONG_SEED + 2**64]
    singles = [env.reset(seed=seed)[0] for seed in seeds]
    assert len(np.unique(singles, axis=0)) == 4
    assert_same(gym.make_vec(MOOD, 4).reset(seed=seeds)[0], singles)
    assert_same(psych_envs.make_sb3_vec(MOOD, 4, seeds).reset(), singles)
    spread = gym.make_vec(MOOD, 4).reset(seed=LONG_SEED)[0]
    assert_same(psych_envs.make_sb3_vec(MOOD, 4, LONG_SEED).reset(), spread)
    listed = gym.make(MOOD, cohort=[{"mood": 30 + k} for k in range(7)])
    assert listed.reset(seed=LONG_SEED)[1]["mood"] == 30 + LONG_SEED % 7


@pytest.fixture
def minari_root(tmp_path, monkeypatch):
    monkeypatch.setattr("psych_envs.offline.minari_format.REFERENCE_PATIENTS", 20)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "root"


def test_minari_lists_datasets_in_namespaces(minari_root, cli):
    ids = ["plain-v0", "psych/mood/a-v0", "psych/mood/b-v1"]
    for name in ids:
        done = cli("dataset", MOOD, "--policy=random", "--episodes=2", "--out", f"root/{name}")
        assert f"{str(minari_root)!r}; minari.load_dataset({name!r})" in done.out
        assert minari.load_dataset(name).id == name
    assert list(minari.list_local_datasets()) == ids
    assert minari.namespace.list_local_namespaces() == ["psych", "psych/mood"]


def test_minaris_default_folder_has_namespaces_too(minari_root, monkeypatch):
    monkeypatch.delenv("MINARI_DATASETS_PATH")
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(minari_root))
    psych_envs.write_dataset("random", MOOD, minari_root / ".minari/datasets/psych/a-v0", 2)
    assert list(minari.list_local_datasets()) == ["psych/a-v0"]


@pytest.mark.parametrize("namespace", ["x", "my runs", "data", "psych/data"])
def test_a_namespace_that_would_break_minaris_list_is_refused(minari_root, namespace):
    with pytest.raises(InputError, match="cannot be a namespace"):
        psych_envs.write_dataset("random", MOOD, minari_root / namespace / "a-v0", 2)
    assert not minari_root.exists()


def test_d3rlpy_gets_aligned_arrays_and_never_a_shifted_minari_dataset(minari_root, monkeypatch):
    psych_envs.write_dataset("random", MOOD, minari_root / "a-v0", 5, dropout_rate=0.2)
    dataset, arrays = minari.load_dataset("a-v0"), psych_envs.read_dataset("root/a-v0").arrays
    # MDPDataset cuts every array at the same rows.
    ends = np.flatnonzero(arrays["terminals"] | arrays["timeouts"])[:-1] + 1
    for episode, obs in zip(dataset, np.split(arrays["observations"], ends), strict=True):
        assert_same(obs, episode.observations[:-1])

    def get_minari():  # That of 2.8 goes on to cut T + 1 observations an episode at those rows.
        return dataset.recover_environment().spec.max_episode_steps

    assert get_minari() > 8
    monkeypatch.setitem(sys.modules, "d3rlpy", SimpleNamespace(__version__="2.8.1"))
    with pytest.raises(InputError, match="MDPDataset"):
        get_minari()
    assert dataset.recover_environment().reset(seed=0)[0].shape == (7,)
