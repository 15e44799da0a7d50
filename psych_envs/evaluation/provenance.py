"""Making sure that a model gets the observations that it was trained on, or refusing it."""

import copy
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, NormalizeObservation

from psych_envs.adapters.single import PsychEnv
from psych_envs.core.errors import InputError
from psych_envs.engine.config import Config
from psych_envs.evaluation.asking import Ask
from psych_envs.evaluation.rehearsal import Env, Wrapper

_WAYS_OUT = (
    "If it was trained under wrappers, give them to evaluate as wrapper=, or set model.wrapper; "
    "if you know that it fits, pass a function that calls its predict"
)
_RELOAD = "load it with env=VecNormalize.load(...), to give it the observations that it knows"
_WATCHERS = (
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "TimeLimit"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize", "VecFrameStack"),
)
"""Wrappers that change neither observations nor actions, or that are allowed for elsewhere."""


class _Blank(gymnasium.Env[Any, Any]):
    """A configuration's spaces, for a wrapper to transform."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.observation_space = config.observation_space()
        self.action_space = config.action_space()


def wrapped_spaces(config: Config, wrapper: Wrapper | None) -> Env:
    """An env that cannot step, with the spaces that a policy meets."""
    return wrapper(_Blank(config)) if wrapper else _Blank(config)


def _layers(env: Any) -> Iterator[Any]:
    """An env and all that it wraps, through SB3's vector wrappers and into their first env."""
    while env is not None:
        yield env
        own = vars(env)
        env = own.get("venv") or own.get("env") or next(iter(own.get("envs", ())), None)


def _training_layers(model: Any) -> list[Any]:
    return list(_layers(model.get_env())) if hasattr(model, "get_env") else []


def check_model(model: Any, config: Config, wrapper: Wrapper | None) -> None:
    """Refuse a model that shows any sign of another environment, or of wrappers left out."""
    sb3 = sys.modules.get("stable_baselines3.common.policies")
    if sb3 and isinstance(model, sb3.BasePolicy):
        raise InputError(
            "pass the model itself and not model.policy, which does not know whether it was "
            "trained under VecNormalize"
        )
    layers = _training_layers(model)
    trained_in = getattr(layers[-1], "config", None) if layers else None
    # Parameters move some bounds, and a test under other parameters is a fair question to ask.
    fitting = [config, config.with_default_parameters()]
    if isinstance(trained_in, Config):
        if trained_in.task.name != config.task.name:
            raise InputError(
                f"the model was trained on {trained_in.task.name}, not {config.task.name}"
            )
        if list(trained_in.observed) == list(config.observed):
            fitting.append(trained_in)
    envs = [wrapped_spaces(each, wrapper) for each in fitting]
    for kind in ("observation", "action"):
        theirs: Any = getattr(model, f"{kind}_space", None)
        ours = [getattr(env, f"{kind}_space") for env in envs]
        stacked = kind == "observation" and _frames(model, config) and theirs.shape == ours[0].shape
        if isinstance(theirs, gymnasium.Space) and theirs not in ours and not stacked:
            raise InputError(
                f"the model's {kind} space is not that of {config.task.name} with observation="
                f"{config.observation!r}: {_difference(theirs, ours[0])}. Was it trained in "
                f"another environment? {_WAYS_OUT}"
            )
    given = {type(layer) for layer in _layers(envs[0])}
    for layer in layers:
        if type(layer) not in given and (name := _interference(layer, config, given)):
            raise InputError(f"the model was trained under {name}. {_WAYS_OUT}")


def _difference(theirs: Any, ours: Any) -> str:
    if theirs.shape != ours.shape:
        return f"it has shape {theirs.shape}, not {ours.shape}"
    if isinstance(theirs, gymnasium.spaces.Box) and isinstance(ours, gymnasium.spaces.Box):
        bounds = [np.stack([s.low.ravel(), s.high.ravel()], axis=1) for s in (theirs, ours)]
        for j in np.flatnonzero(~np.isclose(bounds[0], bounds[1]).all(axis=1)):
            was, now = ("{:g} to {:g}".format(*ends[j]) for ends in bounds)
            return f"entry {j} runs from {was}, not from {now}"
    return f"it is {theirs}, not {ours}"


def _interference(layer: Any, config: Config, given: set[type]) -> str | None:
    """The name of what comes between the environment and the model in this layer, if anything."""
    name = type(layer).__name__
    if name in _WATCHERS:
        return None
    if hasattr(layer, "remotes") and not layer.closed:  # Subprocesses report only types.
        for kind in (gymnasium.ObservationWrapper, gymnasium.ActionWrapper):
            if layer.env_is_wrapped(kind)[0] and not any(issubclass(x, kind) for x in given):
                return f"an {kind.__name__}"
    if isinstance(layer, gymnasium.Wrapper):
        return None if _is_transparent(layer, config) else name
    return name if "venv" in vars(layer) else None


def _is_transparent(layer: gymnasium.Wrapper[Any, Any, Any, Any], config: Config) -> bool:
    """Whether a copy of the wrapper, put round a new env, leaves an episode as it is."""
    plain, inner = PsychEnv(**config.keywords), PsychEnv(**config.keywords)
    plain.action_space.seed(0)
    try:
        probe = copy.deepcopy(layer, {id(layer.env): inner})
        seen = [(plain.reset(seed=0)[0], probe.reset(seed=0)[0])]
        while plain.engine.ongoing[0] and len(seen) < 20:
            action = plain.action_space.sample()
            seen.append((plain.step(action)[0], probe.step(copy.copy(action))[0]))
    except Exception:  # It needs another wrapper beneath it, or cannot be copied.
        return False
    return all(np.array_equal(*pair) for pair in seen)


def _frames(model: Any, config: Config) -> int:
    """How many observations SB3's `VecFrameStack` joined, which shows in the space; or 0."""
    theirs, ours = getattr(model, "observation_space", None), config.observation_space()
    if not isinstance(theirs, gymnasium.spaces.Box):
        return 0
    frames = theirs.low.size // ours.low.size
    fits = np.array_equal([theirs.low, theirs.high], np.repeat([ours.low, ours.high], frames, 1))
    return frames if fits and frames > 1 else 0


def own_wrapper(model: Any, config: Config) -> Wrapper | None:
    """The wrapper that a policy carries with it, or one that does what its `VecFrameStack` did."""
    if frames := _frames(model, config):
        return lambda env: FlattenObservation(
            FrameStackObservation(env, frames, padding_type="zero")
        )
    carried = getattr(model, "wrapper", None)
    return carried if callable(carried) else None


def with_trained_statistics(wrapper: Wrapper, model: Any) -> Wrapper:
    """`wrapper`, with each `NormalizeObservation` held at the statistics that training left."""
    trained = [x for x in _training_layers(model) if isinstance(x, NormalizeObservation)]

    def wrap(env: Env) -> Env:
        wrapped = wrapper(env)
        layers = list(_layers(wrapped)) if isinstance(wrapped, gymnasium.Env) else []
        if not any(layer is env for layer in layers):
            raise InputError("wrapper must be a function that wraps the env that it is given")
        earlier = iter(trained)
        for layer in layers:
            if isinstance(layer, NormalizeObservation):
                source = next(earlier, layer)
                layer.obs_rms = (layer if layer.obs_rms.count >= 1 else source).obs_rms
                layer.update_running_mean = False
                if layer.obs_rms.count < 1:
                    raise InputError(
                        "NormalizeObservation has no statistics; in your wrapper function, set "
                        "its obs_rms to that of the wrapper that was used in training"
                    )
        return wrapped

    return wrap


def vec_normaliser(model: Any) -> Ask | None:
    """What an SB3 model's `VecNormalize` did to its observations in training, if it had one."""
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    if normaliser is not None:
        if normaliser.observation_space != model.observation_space:
            raise InputError(f"the model has other wrappers round its VecNormalize. {_WAYS_OUT}")
        if normaliser.norm_obs and normaliser.obs_rms.count < min(model.num_timesteps, 1):
            raise InputError(f"this model's VecNormalize is new, and has no statistics; {_RELOAD}")
        return normaliser.normalize_obs  # type: ignore[no-any-return]
    # A saved model leaves its normaliser behind, but keeps the last observations that it saw,
    # unless it is loaded with an env. It keeps the raw ones too: always if it is off-policy, and
    # otherwise only under VecNormalize.
    raw, last = getattr(model, "_last_original_obs", None), getattr(model, "_last_obs", None)
    if not isinstance(raw, np.ndarray):
        return None
    if last is None and not hasattr(model, "replay_buffer"):
        raise InputError(
            f"this model was trained under VecNormalize; {_RELOAD}, or with no env if only its "
            "rewards were normalised"
        )
    inside = [x is None or all(row in model.observation_space for row in x) for x in (raw, last)]
    if inside == [True, False]:
        raise InputError(f"this model was trained under VecNormalize; {_RELOAD}")
    return None
