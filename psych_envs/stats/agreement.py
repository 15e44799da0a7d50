"""A published figure beside ours: the rows of `reproduce` and `validate`."""

import math
from typing import NamedTuple, NotRequired, TypedDict

from psych_envs.stats.intervals import Estimate


class Band(NamedTuple):
    """A published value, the values that agree with it, and where those come from."""

    value: float
    low: float
    high: float
    basis: str = "published interval"


def within_margin(value: float, margin: float) -> Band:
    """A value with no interval, and a tolerance to each side in its own unit."""
    return Band(value, value - margin, value + margin, "stated tolerance")


def within_factor(value: float, factor: float) -> Band:
    """A positive value with no interval, and a tolerance of this factor each way."""
    return Band(value, value / factor, value * factor, f"stated factor of {factor:g}")


def sampled(estimate: Estimate) -> Band:
    """A value with the 95% interval that follows from its source's sample size."""
    value, low, high = estimate.mean, estimate.low, estimate.high
    assert value is not None and low is not None and high is not None
    return Band(value, low, high, "interval from the sample size")


class Row(TypedDict):
    """One comparison.

    Attributes:
        name: What is compared, with its unit.
        published: The source's figure.
        ours: The simulated one.
        low: Our 95% interval; None where there can be none.
        high: Its other end.
        fitted: Whether a constant was fitted to the published figure.
        agrees: Whether `ours` lies from `agree_low` to `agree_high`.
        agree_low: The least value that counts as agreement.
        agree_high: The greatest.
        claim: Printed in place of `published`, where the source gives only words.
        random: Ours under random actions, where that has a meaning.
        constant: Ours under the best constant action.
        share: Print the figures as percentages.
        note: The source, the origin of the band, or why they differ.
    """

    name: str
    published: float
    ours: float
    low: float | None
    high: float | None
    fitted: bool
    agrees: bool
    agree_low: float
    agree_high: float
    claim: NotRequired[str]
    random: NotRequired[float | None]
    constant: NotRequired[float | None]
    share: bool
    note: str


def compare(
    name: str, band: Band, ours: Estimate, fitted: bool = False, share: bool = False
) -> Row:
    """Our estimate beside a published figure. It agrees if it, not its interval, is in the band."""
    value = math.nan if ours.mean is None else ours.mean
    return Row(
        name=name,
        published=band.value,
        ours=value,
        low=ours.low,
        high=ours.high,
        fitted=fitted,
        agrees=bool(band.low <= value <= band.high),
        agree_low=band.low,
        agree_high=band.high,
        share=share,
        note=band.basis,
    )
