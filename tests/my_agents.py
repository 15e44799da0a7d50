"""Entrants as a user would write them, for the benchmark's tests."""

import os
from pathlib import Path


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
