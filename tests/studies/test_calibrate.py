import dataclasses

import pytest

from psych_envs.catalog import configure
from psych_envs.core.fields import declared
from psych_envs.studies.calibrate import SEED, Target, calibrate
from psych_envs.studies.depression_switch import fit as depression
from psych_envs.studies.registry import part_of

PAPERS = ["MoodStabilizer-v0", "DepressionSwitch-v0"]


@pytest.mark.parametrize("env_id", PAPERS)
def test_a_fit_covers_exactly_the_calibrated_constants(env_id):
    config = configure(env_id)
    fields = declared(config.task.parameters)
    calibrated = {name for name, field in fields.items() if field.source.startswith("calibrated")}
    assert set(part_of(config, "fit").start) == calibrated


@pytest.mark.parametrize(
    ("env_id", "patients", "tolerances"), [(PAPERS[0], 8000, 2), (PAPERS[1], 2000, 4)]
)
def test_the_shipped_constants_meet_the_targets_on_other_patients(env_id, patients, tolerances):
    config = configure(env_id, split="test")
    fit = part_of(config, "fit")
    ours = fit.simulate(config, patients, 0)
    for key, target in fit.targets.items():
        assert ours[key] == pytest.approx(target.published, abs=tolerances * target.tolerance), key


def test_the_fit_recovers_known_constants(monkeypatch):
    truth = {"peak_relief": 0.55, "wear_off_days": 35.0, "natural_recovery": 0.12}
    fit = depression.CALIBRATION
    made = fit.simulate(configure(PAPERS[1], split="validation", **truth), 20, SEED)
    targets = {key: Target(key, value, 0.005) for key, value in made.items()}
    monkeypatch.setattr(depression, "CALIBRATION", dataclasses.replace(fit, targets=targets))
    found = {row["name"]: row["fitted"] for row in calibrate(PAPERS[1], 20)["constants"]}
    assert found == pytest.approx(truth, rel=0.1)


def test_the_command_shows_fitted_beside_shipped(cli):
    document = cli("calibrate", PAPERS[0], "--patients", 200, "--json").json()
    parameters = configure(PAPERS[0]).parameters
    for row in document["constants"]:
        assert row["shipped"] == getattr(parameters, row["name"]) != row["fitted"]
    assert [row["published"] for row in document["targets"]][:2] == [63.6, 20.3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Circadian-v0"], "has no constants fitted"),
        (["MoodStabilizerHistory-v0"], "is a variant"),
        (["MoodStabilizer-v0", "--patients", 10**12], "patients must be from"),
    ],
)
def test_bad_input(cli, arguments, cause):
    done = cli("calibrate", *arguments)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
