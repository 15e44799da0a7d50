"""The result of `evaluate_offline`."""

from psych_envs.core.files import JsonObject
from psych_envs.core.results import Record
from psych_envs.core.text import Table, estimate_text, figure_text
from psych_envs.stats.intervals import Estimate

_LABELS = {
    "ordinary_is": "Ordinary importance sampling",
    "weighted_is": "Weighted importance sampling",
    "per_decision_is": "Per-decision importance sampling",
    "fitted_q": "Fitted Q evaluation",
}


class OfflineEvaluation(Record):
    """A policy's return as logged data estimate it, beside the simulator's true value.

    Attributes:
        behaviour: The `policy`, `exploration`, `confounding` and `trait` behind the data.
        patients: How many new episodes gave the true value.
        quantity: What is estimated, in words.
        estimates: Each estimator's result. It holds only None if the data do not support it.
        withheld: The reason for each estimate that the data do not support.
    """

    env: str
    policy: str
    exploration: float
    behaviour: JsonObject
    episodes: int
    propensities: str
    patients: int
    cohort: int | None
    quantity: str
    true_value: Estimate
    behaviour_value: Estimate
    estimates: dict[str, Estimate]
    withheld: dict[str, str]
    effective_sample_size: float
    effective_sample_size_by_step: list[float]
    mean_weight: float
    warnings: list[str]

    def blocks(self) -> list[str | Table]:
        """The estimates beside the truth, and any warnings."""
        truth, behaviour = self.true_value, self.behaviour
        source = f"{self.patients:,} new patients"
        if self.cohort:
            source = f"{self.patients:,} new episodes of the cohort of {self.cohort:,}"
        rows = [[f"True value, from {source}", estimate_text(truth), ""]]
        for name, estimate in self.estimates.items():
            cells = ["withheld", ""]
            if name not in self.withheld:
                cells = [estimate_text(estimate), figure_text(estimate["mean"] - truth["mean"])]
            rows.append([_LABELS.get(name, name), *cells])
        rows.append(["The behaviour policy's own return", estimate_text(self.behaviour_value), ""])
        return [
            f"{self.policy} (exploration {self.exploration:g}) on {self.env}, from "
            f"{self.episodes:,} episodes of {behaviour['policy']} "
            f"(exploration {behaviour['exploration']:g}) with {self.propensities} propensities",
            Table("", ["", "Return (95% interval)", "Error"], rows),
            f"\n{self.quantity}",
            f"Effective sample size: {self.effective_sample_size:,.0f} episodes",
            *self.warnings,
        ]
