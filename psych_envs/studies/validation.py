"""What a task's validation states before it is run: the figures, and what counts as agreement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from psych_envs.engine.config import Config
from psych_envs.stats.agreement import Band, Row, compare
from psych_envs.stats.intervals import Estimate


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

    def beside(self, ours: Estimate) -> Row:
        """The row that compares our estimate with this figure."""
        if ours.low == ours.high:  # Zero width means that the arm had no events, not certainty.
            ours = Estimate(ours.mean)
        band = self.band._replace(basis=f"{self.source}; {self.band.basis}")
        return compare(self.name, band, ours, self.fitted, self.share)


def as_fitted(findings: Mapping[str, Finding]) -> dict[str, Finding]:
    """The same findings, each marked as used in a fit."""
    return {key: replace(finding, fitted=True) for key, finding in findings.items()}


@dataclass(frozen=True)
class Validation:
    """A task's virtual trials.

    Attributes:
        method: What is simulated, in a few sentences.
        findings: The published figures, under the same keys as the results of `simulate`.
        simulate: From a configuration, the patients in an arm and a seed, our estimate of each
            finding. The same arguments must give the same values.
        patients: The default number of patients in each arm.
    """

    method: str
    findings: Mapping[str, Finding]
    simulate: Callable[[Config, int, int], Mapping[str, Estimate]]
    patients: int = 20_000
