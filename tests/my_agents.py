"""Entrants as a user would write them, for the benchmark's tests."""

import os
from pathlib import Path

from threadpoolctl import threadpool_info

import psych_envs
from psych_envs.core.threads import thread_count


def titrate(obs):
    return 3 if obs[5] < 0.45 else 1


def train_constant(env_id, seed, log=None, fail_on=None, die_on=None):
    if log:
        with Path(log).open("a") as file:
            file.write(f"{seed}\n")
    if seed == fail_on:
        raise RuntimeError("diverged")
    if seed == die_on:
        os._exit(1)
    return lambda obs: seed


def train_run(env_id, seed, out):
    return psych_envs.train(env_id, "q", out=out, steps=5000, environment={"target_bonus": 50})


def train_to_horizon(env_id, seed, environment):
    return lambda obs: environment["horizon"]


def cut_short(obs):
    raise EOFError


def note_threads(env_id, seed, folder):
    pools = [pool["num_threads"] for pool in threadpool_info()]
    Path(folder, f"threads-{seed}").write_text(f"{thread_count()} {max(pools)}")
    return titrate
