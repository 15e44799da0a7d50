"""The native `gymnasium.vector.VectorEnv` that `gym.make_vec` returns."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from psych_envs.adapters.options import (
    RENDER_MODES,
    FixedSettings,
    checked_options,
    checked_render_mode,
    dict_maker,
    reveal,
)
from psych_envs.adapters.render import VisitLog
from psych_envs.core.config import Config
from psych_envs.core.engine import Engine, spread_seed, without_functions
from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array


class PsychVectorEnv(FixedSettings, VectorEnv[Array, Array, Array]):
    """`num_envs` patients in one compiled loop.

    Args:
        num_envs: How many.
        autoreset_mode: Gymnasium's enum or its value: "NextStep", "SameStep" or "Disabled".
        render_mode: "ansi" or "rgb_array".
        kwargs: See `psych_envs.core.config.Config`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
            raise unknown("autoreset_mode", autoreset_mode, modes)
        mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": mode, "render_modes": RENDER_MODES, "render_fps": 2}
        self.render_mode = checked_render_mode(render_mode)
        self.config = Config(**kwargs)
        self.engine = Engine(self.config, num_envs)
        self.num_envs = self.engine.size
        self.single_observation_space = self.config.observation_space()
        self.single_action_space = self.config.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._keys = tuple(self.config.shown)
        self._log = VisitLog(self.config, self.num_envs) if render_mode else None
        self._started = False
        self._restart = mode is AutoresetMode.NEXT_STEP
        self._same_step = mode is AutoresetMode.SAME_STEP

    @functools.cached_property
    def _as_dict(self) -> Callable[..., dict[str, Any]]:
        # Every env reports every key at every step, so one read-only mask serves them all.
        everyone = np.broadcast_to(True, self.num_envs)
        return dict_maker(self._keys, {f"_{key}": everyone for key in self._keys})

    def __getstate__(self) -> dict[str, Any]:
        """The episodes so far."""
        return without_functions(self)

    def _infos(self, info: Array, mask: Array | None) -> dict[str, Any]:
        if mask is None:
            return self._as_dict(*info)
        infos = dict(zip(self._keys, np.where(mask, info, 0.0), strict=True))
        return infos | {f"_{key}": mask.copy() for key in self._keys}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Admit new patients.

        Args:
            seed: One integer, spread into unrelated seeds, or a list with each env's own.
            options: "reset_mask" picks the envs; "patient" is a dict of traits, or one an env.
        """
        given = checked_options(options, ("patient", "reset_mask"))
        mask = given.get("reset_mask")
        if mask is not None:
            if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.any()):
                raise InputError(f"reset_mask must be a boolean array with a True, got {mask!r}")
            if not (self._started or mask.all()):
                raise ResetNeeded("reset every env once before using reset_mask")
        one = seed is not None and not isinstance(seed, list | tuple | np.ndarray)
        seeds: Any = spread_seed(seed, self.num_envs) if one else seed  # type: ignore[arg-type]
        obs, info = self.engine.reset(seeds, mask, given.get("patient"))
        if one:
            super().reset(seed=int(seed))  # type: ignore[arg-type]
        self._started = True
        if self._log:
            self._log.record(self.engine, info)
        return obs, self._infos(info, mask)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Treat every patient for one step. One bad action raises and changes no patient."""
        if not self._started:
            raise ResetNeeded("step() was called before reset()")
        if not self._restart and not self.engine.ongoing.all():
            ended = int(np.argmin(self.engine.ongoing))
            raise ResetNeeded(f"env {ended} has ended; reset it with options={{'reset_mask': ...}}")
        obs, rewards, terminated, truncated, info = self.engine.step(actions, self._restart)
        infos = self._as_dict(*info)
        if self._same_step and (done := terminated | truncated).any():
            final_obs = np.full(self.num_envs, None)
            final_obs[done] = np.fromiter(obs[done], object)
            final = {"final_obs": final_obs, "final_info": self._infos(info, done)}
            obs, info = self.engine.reset(mask=done)
            infos = self._as_dict(*info) | final | {f"_{key}": done.copy() for key in final}
        if self._log:
            self._log.record(self.engine, info)
        return obs, rewards, terminated, truncated, infos

    def guideline_action(self) -> Array:
        """What the rule of usual care would do now for each patient."""
        return self.engine.guideline_actions()

    def reveal(self) -> dict[str, Array]:
        """Every patient's traits and true state, hidden ones included."""
        return reveal(self.engine)

    def render(self) -> Any:
        """Each env's episode so far."""
        return tuple(self._log.frames(self.render_mode)) if self._log else None
