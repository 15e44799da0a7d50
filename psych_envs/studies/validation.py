"""What a task's validation states before it is run: the figures, and what counts as agreement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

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
        """Our estimate of it, as a row."""
        if ours.low == ours.high:  # An arm too small to hold one event proves no certainty.
            ours = Estimate(ours.mean)
        band = self.band._replace(basis=f"{self.source}; {self.band.basis}")
        return compare(self.name, band, ours, self.fitted, self.share)


@dataclass(frozen=True)
class Validation:
    """A task's virtual trials.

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
