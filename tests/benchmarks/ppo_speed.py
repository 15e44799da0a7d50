"""Time our PPO beside SBX's on one core: `python tests/benchmarks/ppo_speed.py [pace] [result]`.

It needs `pip install sbx-rl`, and Linux to pin the process. The two take turns, on seeds that the
launch files were not tuned on. SBX trains on `make_sb3_vec`, with our scaling of inputs and rewards
and our treatment of time limits. Imports, set-up and JAX's compilation are left out of the times;
our logging and validation are counted. Run nothing else meanwhile.
"""

# ruff: noqa: E402  (JAX sizes its thread pool on import, so the pinning comes first.)
import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["OMP_NUM_THREADS"] = "1"

import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import flax.linen
import numpy as np
import sbx
from speed import show
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import psych_envs
from psych_envs.agents.journal import Journal
from psych_envs.agents.launch import Launch, tuned_launch
from psych_envs.agents.trainees import _AsLearned, _typical_values
from psych_envs.agents.training import run_launch
from psych_envs.catalog import configure
from psych_envs.evaluation.actors import greedy
from psych_envs.evaluation.rollout import rollout

SEEDS, PATIENTS, CHECKS = (10, 11), 2000, 20
COMPILED = {}


def reference(env, target, steps, n_envs, agent, **settings):
    keys = "n_steps batch_size n_epochs learning_rate gamma gae_lambda ent_coef".split()  # noqa: SIM905
    agent = dict(zip(keys, agent, strict=True))
    launch = Launch(env=env, algo="ppo", steps=steps, n_envs=n_envs, anneal=True, agent=agent)
    return launch.but(**settings), target


# The reference settings, on two layers of 64, and their mean return over five seeds on the
# leaderboard's test patients. They were the defaults when the comparison was set, and stay fixed.
REFERENCES = [
    reference(
        "MoodStabilizer-v0", 106.337, 1_500_000, 1024, (8, 1024, 3, 0.005, 1.0, 0.6, 0.01),
        reward_scale=0.03,
    ),
    reference(
        "DepressionSwitch-v0", 0.9437, 1_500_000, 256, (30, 960, 2, 0.003, 0.98, 0.9, 0.03),
        bootstrap=True,
    ),
    reference(
        "EscitalopramDose-v0", 20.420, 1_800_000, 1024, (8, 1024, 2, 0.003, 1.0, 0.3, 0.005),
        reward_scale=0.2,
    ),
    reference(
        "Circadian-v0", 114.347, 400_000, 64, (30, 480, 4, 0.003, 0.9, 0.9, 0.0),
        bootstrap=True, network={"activation": "tanh", "log_std_init": -0.5},
    ),
    reference(
        "EscitalopramPKPD-v0", 6.204, 1_200_000, 256, (26, 1664, 2, 0.003, 0.99, 0.8, 0.01)
    ),
    reference(
        "LithiumTDM-v0", 41.105, 2_000_000, 256, (52, 1664, 2, 0.002, 0.99, 0.9, 0.003),
        reward_scale=0.05,
    ),
]  # fmt: skip


class ReachedError(Exception):
    pass


class Stopwatch:
    """Times a run up to a target return. It stands still while the policy is scored."""

    def __init__(self, launch, target=None):
        self.config, self.target = configure(launch.env, split="test"), target
        self.started, self.checks, self.reached = None, 0, False

    def look(self, policy, steps, progress):
        """Call this between updates, from before the first to after the last."""
        now = time.perf_counter()
        self.started = self.started or now
        self.seconds, self.steps = now - self.started, steps
        if self.target is not None and int(progress * CHECKS) > self.checks:
            self.checks = int(progress * CHECKS)
            if rollout(greedy(policy), self.config, PATIENTS)["return"].mean() >= self.target:
                self.reached = True
                raise ReachedError
            self.started += time.perf_counter() - now


def ours(launch, target=None):
    watch, review = Stopwatch(launch, target), Journal.review

    def looking(journal, trainee, last=False):
        review(journal, trainee, last)
        watch.look(trainee.policy, journal.steps, journal.progress)

    patched = mock.patch.object(Journal, "review", looking)
    with tempfile.TemporaryDirectory() as folder, patched, contextlib.suppress(ReachedError):
        run_launch(launch, Path(folder))
    return watch


class Scaled(_AsLearned):
    def __init__(self, launch):
        self.centre, self.spread, size = _typical_values(configure(launch.env))
        venv = psych_envs.make_sb3_vec(launch.env, launch.n_envs, info=False)
        super().__init__(venv, launch.reward_scale or 1 / size, launch.bootstrap)

    def scaled(self, obs):
        return ((obs - self.centre) / self.spread).astype(np.float32)

    def reset(self):
        return self.scaled(super().reset())

    def step_wait(self):
        obs, rewards, dones, infos = super().step_wait()
        for i in np.flatnonzero(dones) if self._bootstrap else ():
            infos[i]["terminal_observation"] = self.scaled(infos[i]["terminal_observation"])
        return self.scaled(obs), rewards, dones, infos


class Looking(BaseCallback):
    def __init__(self, watch, budget):
        super().__init__()
        self.watch, self.budget = watch, budget

    def predict(self, obs, deterministic):
        return self.model.predict(self.training_env.scaled(obs), deterministic=deterministic)

    def _on_rollout_start(self):
        steps = self.model.num_timesteps
        self.watch.look(self, steps, steps / self.budget)

    _on_training_end = _on_rollout_start

    def _on_step(self):
        return True


def sbx_model(launch):
    network = launch.network
    options = {"net_arch": network.layers, "log_std_init": network.log_std_init}
    options |= {"activation_fn": getattr(flax.linen, network.activation), "ortho_init": True}
    agent = launch.agent | {"learning_rate": LinearSchedule(launch.agent["learning_rate"], 0, 1)}
    return sbx.PPO("MlpPolicy", Scaled(launch), policy_kwargs=options, seed=launch.seed, **agent)


def theirs(launch, target=None):
    if launch.env not in COMPILED:
        rollouts = 2 * launch.n_envs * launch.agent["n_steps"]
        COMPILED[launch.env] = sbx_model(launch).learn(rollouts, log_interval=None).policy
    watch, model = Stopwatch(launch, target), sbx_model(launch)
    # JAX would compile again for the new model's functions, though they are the same.
    for name in ("actor", "vf"):
        warm, state = COMPILED[launch.env], f"{name}_state"
        functions = {key: getattr(getattr(warm, state), key) for key in ("apply_fn", "tx")}
        setattr(model.policy, state, getattr(model.policy, state).replace(**functions))
        for owner in (model, model.policy):
            setattr(owner, name, getattr(warm, name))
    with contextlib.suppress(ReachedError):
        model.learn(launch.steps, Looking(watch, launch.steps), log_interval=None)
    return watch


def show_with_mean(header, rows):
    """The last cell of each row is a ratio."""
    mean = statistics.geometric_mean(row[-1] for row in rows)
    rows = [*rows, ["Geometric mean", *[""] * (len(header) - 2), mean]]
    show(header, [[*cells, f"{ratio:.2f}x"] for *cells, ratio in rows])


def pace():
    """Steps a second, both at the reference settings, over a fifteenth of a run."""
    rows = []
    for launch, _ in REFERENCES:
        short = launch.but(steps=launch.steps // 15, validations=1, seed=SEEDS[0])
        ours(short.but(steps=1))
        watches = [(theirs(short), ours(short)) for _ in range(2)]
        paces = [max(w.steps / w.seconds for w in side) for side in zip(*watches, strict=True)]
        rows.append([launch.env, *(f"{p:,.0f}" for p in paces), paces[1] / paces[0]])
    show_with_mean(["PPO steps a second", "SBX", "Ours", "Ratio"], rows)


def result():
    """Seconds to the reference return: SBX at the reference settings, and our default run.

    A miss counts in SBX's favour. Its run is taken to have arrived as it ended, whereas the time
    of ours is added to that of our runs that did arrive. If none did, the time of all is shown.
    """
    rows = []
    for launch, target in REFERENCES:
        default = tuned_launch(launch.env, "ppo")
        ours(default.but(steps=1))
        watches = [
            (theirs(launch.but(seed=seed), target), ours(default.but(seed=seed), target))
            for seed in SEEDS
        ]
        sides = list(zip(*watches, strict=True))
        spent = [sum(watch.seconds for watch in side) for side in sides]
        hits = [sum(watch.reached for watch in side) for side in sides]
        slow, fast = spent[0] / len(SEEDS), spent[1] / max(hits[1], 1)
        counts = [f"{hit} of {len(SEEDS)}" for hit in hits]
        cells = [f"{slow:.1f}", counts[0], f"{fast:.1f}", counts[1]]
        rows.append([launch.env, f"{target:g}", *cells, slow / fast])
    header = ["PPO to a return", "Return", "SBX (s)", "Reached", "Ours (s)", "Reached", "Sooner"]
    show_with_mean(header, rows)


if __name__ == "__main__":
    for section in sys.argv[1:] or ("pace", "result"):
        {"pace": pace, "result": result}[section]()
