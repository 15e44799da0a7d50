import json
import os
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["PSYCH_ENVS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(capsys):
    """Run a command line in this process; gives .status, .out, .err and .json()."""
    from psych_envs.cli.main import run

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return invoke


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """tiny_run(env_id, algo, **settings) is the folder of a barely trained run, made once."""
    import psych_envs

    made = {}

    def make(env_id="MoodStabilizer-v0", algo="ppo", **settings):
        key = json.dumps([env_id, algo, settings])
        if key not in made:
            folder = tmp_path_factory.mktemp("run")
            small = {"steps": 12_000, "n_envs": 128, "validations": 1, "validation_patients": 20}
            psych_envs.train(env_id, algo, out=folder, **(small | settings))
            made[key] = folder
        return made[key]

    return make
