"""Comparing a paper's one experiment with many repeats of ours."""

import math
from typing import Any

import numpy as np

from psych_envs.stats.agreement import Band, Row, compare
from psych_envs.stats.intervals import Z, mean_interval, seed_interval, share_interval

RULE = (
    "We repeat the paper's experiment at its own size (one training run, its number of patients) "
    "many times. Ours is the mean of the repeats, with a 95% interval over seeds. It agrees if it "
    "lies within 1.96 standard deviations of the published figure, where the standard deviation "
    "combines the scatter of one such experiment with the error of our mean, plus half the last "
    "printed digit. Where the paper gives a range or a direction, or a fixed tolerance applies, "
    "the note says so. In a row marked Claim, ours is the share of seeds for which it holds, and "
    "must be half or more. A fitted figure that agrees is calibration, not reproduction."
)


def by_band(
    name: str,
    published: float,
    repeats: Any,
    band: tuple[float, float],
    *,
    fitted: bool = False,
    share: bool = False,
    note: str = "",
    random: float | None = None,
    constant: float | None = None,
) -> Row:
    """Compare against a band that is fixed beforehand; `note` should say where it comes from.

    Args:
        name: What is compared, with its unit.
        published: The paper's figure.
        repeats: Our figure, or a row of them, for each seed. NaN, for undefined, is left out.
        band: The least and greatest value that agree.
        fitted: Whether a constant was fitted to `published`.
        share: Print percentages.
        note: The origin of the band, and the reason for any disagreement.
        random: The figure under random actions.
        constant: The figure under the best constant action.
    """
    ours = seed_interval(_by_seed(repeats), share)
    row = compare(name, Band(published, *band, note), ours, fitted, share)
    return row | {"random": random, "constant": constant}


def by_scatter(name: str, published: float, repeats: Any, digit: float, **details: Any) -> Row:
    """Compare by `RULE`.

    Args:
        name: What is compared, with its unit.
        published: The paper's figure.
        repeats: The figure from experiments of the paper's size: one for each seed, or a row
            for each seed if each agent meets several samples of patients.
        digit: The size of the last digit that the paper prints, such as 0.1 for "63.6".
        details: As for `by_band`.
    """
    values, seeds = np.ravel(repeats), _by_seed(repeats)
    variance = _variance(values[~np.isnan(values)]) + _variance(seeds) / max(len(seeds), 1)
    half = Z * math.sqrt(variance) + digit / 2
    return by_band(name, published, repeats, (published - half, published + half), **details)


def direction(
    name: str, sign: int, differences: Any, reach: float, why: str = "", **details: Any
) -> Row:
    """Compare with a claim in words that a difference is above or below zero.

    Args:
        name: The difference, with its unit.
        sign: The paper's claim: +1 or -1.
        differences: Our difference for each seed.
        reach: The greatest size that the difference can have.
        why: Shown if ours is not clearly on the claimed side.
        details: As for `by_band`.
    """
    ours = mean_interval(_by_seed(differences))
    margin = reach if ours["low"] is None else (ours["mean"] or 0.0) - ours["low"]
    least = max(margin, 1e-9)  # No difference at all is on neither side.
    band = (least, reach) if sign > 0 else (-reach, -least)
    row = by_band(name, 0.0, differences, band, **details)
    claim = f"The claim holds if our whole interval is {'above' if sign > 0 else 'below'} zero."
    # `by_band` keeps a share's interval above zero, which a difference of shares need not be.
    row["low"], row["high"] = ours["low"], ours["high"]
    row["claim"] = "above 0" if sign > 0 else "below 0"
    row["note"] = claim if row["agrees"] else f"{claim} {why}".strip()
    return row


def samples(values: Any, size: int) -> Any:
    """The mean of each run of `size` patients, or of all if there are fewer."""
    flat = np.asarray(values, float)
    size = min(size, len(flat))
    return flat[: len(flat) // size * size].reshape(-1, size).mean(axis=1)


def claim(name: str, holds: Any, note: str = "", **baselines: Any) -> Row:
    """A statement in words, true of the paper's one run. It agrees if true of half of our seeds."""
    row = by_band(f"Claim: {name}", 1.0, holds, (0.5, 1.0), share=True, note=note, **baselines)
    wilson = share_interval(np.array(holds, float))
    row["low"], row["high"] = wilson["low"], wilson["high"]
    return row


def _variance(values: Any) -> float:
    return float(np.var(values, ddof=1)) if len(values) > 1 else 0.0


def _by_seed(repeats: Any) -> Any:
    rows = np.asarray(repeats, float).reshape(len(repeats), -1)
    return np.array([np.nanmean(row) for row in rows if not np.isnan(row).all()])
