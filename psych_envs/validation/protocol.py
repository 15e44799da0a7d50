"""What a task's validation states before it is run: the figures, and what counts as agreement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from psych_envs.core.config import Config
from psych_envs.evaluation.intervals import Estimate


class Band(NamedTuple):
    """A published value, the values that agree with it, and where those come from."""

    value: float
    low: float
    high: float
    basis: str


def published(value: float, low: float, high: float, basis: str = "published interval") -> Band:
    """A value whose source gives an interval or a range."""
    return Band(value, low, high, basis)


def within(value: float, margin: float) -> Band:
    """A value with no interval, and a tolerance to each side in its own unit."""
    return Band(value, value - margin, value + margin, "stated tolerance")


def within_factor(value: float, factor: float) -> Band:
    """A positive value with no interval, and a tolerance of this factor each way."""
    return Band(value, value / factor, value * factor, f"stated factor of {factor:g}")


def sampled(estimate: Estimate) -> Band:
    """A value with the 95% interval that follows from its source's sample size."""
    value, low, high = estimate["mean"], estimate["low"], estimate["high"]
    assert value is not None and low is not None and high is not None
    return Band(value, low, high, "interval from the sample size")


@dataclass(frozen=True)
class Finding:
    """One published figure.

    Attributes:
        name: What it measures, with its unit.
        band: Its value and the values that agree with it.
        source: First author and year.
        fitted: Whether a constant was fitted to it or set from it. The others are set aside.
        share: Print it as a percentage.
    """

    name: str
    band: Band
    source: str
    fitted: bool = False
    share: bool = False


@dataclass(frozen=True)
class Validation:
    """A task's virtual trials; `VALIDATION` in the module named after the task's folder.

    Attributes:
        method: What is simulated, in a few sentences.
        findings: By the key that `simulate` gives each.
        simulate: From a configuration, the patients in an arm and a seed, our estimate of each
            finding. The same arguments must give the same values.
        patients: How many an arm takes by default.
    """

    method: str
    findings: Mapping[str, Finding]
    simulate: Callable[[Config, int, int], Mapping[str, Estimate]]
    patients: int = 20_000
