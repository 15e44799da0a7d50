import copy
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import psych_envs
from psych_envs import InputError
from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.fields import declared

every_env = pytest.mark.parametrize("env_id", ENVIRONMENTS)
MOOD = "MoodStabilizer-v0"
NEEDS = {"DepressionSwitch-v0": {"drug": "sertraline"}}


def bad_actions(space):
    if isinstance(space, gym.spaces.Discrete):
        values = [space.n, -1, np.int64(99), 1.5, math.nan, math.inf, 10**30]
        return [(v, str(v)) for v in values] + [([1], "shape"), ("1", "'1'"), (None, "None")]
    nan, inf = (np.array([0, value, 0, 0], np.float32) for value in (np.nan, np.inf))
    wrong_shapes = [(action, "shape") for action in (np.zeros(3), np.zeros((1, 4)), 0.5)]
    return [(nan, "nan"), (inf, "inf"), (np.array(list("1111")), "numeric"), *wrong_shapes]


@every_env
def test_a_bad_action_is_named_and_changes_nothing(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for action, named in bad_actions(env.action_space):
        with pytest.raises(InputError, match=named):
            env.step(action)
    good = env.action_space.sample()
    assert env.step(good)[1:] == twin.step(good)[1:]


@every_env
@pytest.mark.parametrize("sb3", [False, True])
def test_one_bad_action_in_a_batch_changes_no_patient(env_id, sb3):
    envs = psych_envs.make_sb3_vec(env_id, 3) if sb3 else gym.make_vec(env_id, 3)
    good = gym.make_vec(env_id, 3).action_space.sample()
    with pytest.raises(ResetNeeded, match="before reset"):
        envs.step(good)
    envs.reset()
    before = envs.engine.state.tobytes()
    for value in [np.nan] if good.ndim == 2 else [99, -1, 0.5, np.nan]:
        bad = good.astype(type(value))
        bad[2] = value
        with pytest.raises(InputError, match=f"{value} for env 2"):
            envs.step(bad)
    with pytest.raises(InputError, match="shape"):
        envs.step(good[:2])
    assert envs.engine.state.tobytes() == before


@every_env
def test_stepping_outside_an_episode(env_id):
    env = gym.make(env_id).unwrapped
    action = env.action_space.sample()
    with pytest.raises(ResetNeeded, match="before reset"):
        env.step(action)
    env.reset(seed=0)
    while not any(env.step(action)[2:4]):
        pass
    ended = env.reveal()
    with pytest.raises(ResetNeeded, match="after the episode ended"):
        env.step(action)
    assert env.reveal() == ended


def test_a_finished_env_must_be_reset_when_autoreset_is_off():
    envs = gym.make_vec(MOOD, 2, autoreset_mode="Disabled", horizon=1)
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(ResetNeeded, match="env 0 has ended"):
        envs.step([0, 0])


@pytest.mark.parametrize("action", [3, 3.0, np.int8(3), np.uint64(3), np.array(3), np.float32(3)])
def test_every_spelling_of_a_whole_number_is_the_same_action(action):
    env, envs = gym.make(MOOD), gym.make_vec(MOOD, 2)
    env.reset()
    envs.reset()
    assert env.step(action)[4]["dose_mg"] == 75
    assert list(
        envs.step(np.array([action, 0, action, 0], np.asarray(action).dtype)[::2])[4]["dose_mg"]
    ) == [75, 75]


def test_box_actions_beyond_the_bounds_are_clipped_and_left_untouched():
    env, twin = gym.make("Circadian-v0"), gym.make("Circadian-v0")
    env.reset()
    twin.reset()
    wild = np.array([-7, 1e300, 0.3, 2])
    assert env.step(wild)[1:] == twin.step([-1, 1, 0.3, 1])[1:]
    assert wild[0] == -7


@every_env
def test_every_parameter_refuses_what_is_impossible(env_id):
    config = configure(env_id)
    for name, field in declared(config.task.parameters).items():
        assert field.source.startswith(("published", "calibrated", "assumed")), name
        low, high = field.limits(config.parameters)
        for value in (low - 1, high + 1, math.nan, math.inf):
            with pytest.raises(InputError, match=f"{name}.*{value}"):
                configure(env_id, **{name: np.full(np.shape(field.default), value).tolist()})
        for value in ("plenty", None, True, [[[1]]]):
            with pytest.raises(InputError, match=name):
                configure(env_id, **{name: value})


@every_env
def test_every_trait_can_be_chosen_within_its_range_only(env_id):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    layout = env.config.task.layout
    for name in layout.choosable:
        low, high = layout.columns[name].limits(env.config.parameters)
        before = env.engine.slots.tobytes(), env.reveal()
        for value in (low - 1, high + 1, math.nan):
            with pytest.raises(InputError, match=f"{name}.*{value}"):
                env.reset(seed=9, options={"patient": {name: value}})
        assert (env.engine.slots.tobytes(), env.reveal()) == before
        for value in (low, high):
            # A dose, or time on a drug, needs a drug.
            obs, _ = env.reset(options={"patient": NEEDS.get(env_id, {}) | {name: value}})
            assert env.reveal()[name] == value
            assert obs in env.observation_space
            assert env.step(env.guideline_action())[0] in env.observation_space


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gym.make(MOOD, horizn=3), "'horizn'; did you mean 'horizon'"),
        (lambda: gym.make(MOOD, horizon=2.5), "whole number, got 2.5"),
        (lambda: gym.make(MOOD, min_dose_mg=400), "max_dose_mg must be from 401"),
        (lambda: gym.make(MOOD, observation="full"), "unknown observation 'full'"),
        (lambda: gym.make(MOOD, split="dev"), "unknown split 'dev'"),
        (lambda: gym.make(MOOD, cohort=[]), "cohort size"),
        (lambda: gym.make(MOOD, cohort=10**9), "cohort size"),
        (lambda: gym.make(MOOD, cohort=[{"moood": 3}]), "did you mean 'mood'"),
        (lambda: gym.make(MOOD).reset(options={"patients": {}}), "did you mean 'patient'"),
        (lambda: gym.make(MOOD).reset(options={"patient": 3}), "dict of traits"),
        (
            lambda: gym.make("DepressionSwitch-v0").reset(options={"patient": {"days_on_drug": 9}}),
            "days_on_drug=9 does not fit",
        ),
        (lambda: gym.make(MOOD).reset(seed=-1), "seed must be from 0"),
        (lambda: gym.make_vec(MOOD, 10**9), "number of envs"),
        (lambda: gym.make_vec(MOOD, 2, autoreset_mode="Later"), "autoreset_mode"),
        (lambda: gym.make_vec(MOOD, 2).reset(seed=[1]), "expected 2 seeds"),
        (lambda: gym.make_vec(MOOD, 2).reset(options={"reset_mask": np.ones(3, bool)}), "shape"),
        (lambda: psych_envs.evaluate("random", "MoodStabiliser-v0"), "mean 'MoodStabilizer-v0'"),
        (lambda: psych_envs.evaluate("random", gym.make(MOOD)), "an environment's id"),
        (lambda: psych_envs.evaluate("random", MOOD, patients=10**10), "patients must be from 1"),
    ],
)
def test_the_cause_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, psych_envs.make_sb3_vec])
def test_a_live_envs_parameters_cannot_be_assigned_to(make):
    env = copy.deepcopy(make("MoodStabilizer-v0"))
    config = env.config
    targets = [(env, "horizon"), (env, "config"), (config, "parameters"), (config, "steps")]
    for holder, name in [
        *targets,
        (config.parameters, "horizon"),
        (config.realism, "missing_rate"),
    ]:
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(holder, name, 3)
    with pytest.raises(ValueError, match="read-only"):
        config.parameters.depression_shape[0] = 9
    with pytest.raises(TypeError):
        config.keywords["horizon"] = 3
    env.note = "A user's own attribute is welcome."


def test_nor_can_they_be_set_through_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("MoodStabilizer-v0"))
    with pytest.raises(AttributeError, match="horizon is fixed"):
        env.set_wrapper_attr("horizon", 12)
    with pytest.raises(AttributeError, match="horizon is fixed"):
        gym.make_vec("MoodStabilizer-v0", 2, "sync").set_attr("horizon", 12)
