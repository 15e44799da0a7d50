"""Drawing a patient like those who enter acute trials."""

import math

import numpy as np

from psych_envs.core.compile import clip, compiled
from psych_envs.core.draws import (
    Draws,
    draw_beta,
    draw_category,
    draw_normal,
    draw_truncated_normal,
    draw_uniform,
    unless_chosen,
)
from psych_envs.core.errors import InputError
from psych_envs.envs.escitalopram_pkpd.dynamics import NOISE_REFERENCE_HAMD
from psych_envs.envs.escitalopram_pkpd.kinetics import enzyme_factor, log_age_factor, start_kinetics
from psych_envs.envs.escitalopram_pkpd.parameters import Parameters
from psych_envs.envs.escitalopram_pkpd.state import (
    MAX_CLEARANCE_L_H,
    MAX_HAMD,
    MAX_RELIEF,
    MAX_SENSITIVITY,
    MAX_WORSENING,
    MIN_CLEARANCE_L_H,
    UNKNOWN,
    Patient,
)


def check(p: Parameters) -> None:
    """Refuse a population with no phenotype in it."""
    if not p.phenotype_shares.any():
        raise InputError("phenotype_shares must not all be 0")


@compiled
def _draw_metabolism(s: Patient, p: Parameters, draws: Draws) -> None:
    drawn = draw_category(draws, p.phenotype_shares)
    s.phenotype = unless_chosen(s.phenotype, s.genotype - 1 if s.genotype > UNKNOWN else drawn)
    tested = draw_uniform(draws, 0.0, 1.0) < p.genotyped_share
    s.genotype = unless_chosen(s.genotype, (s.phenotype + 1) * tested)
    spread = math.exp(draw_normal(draws, log_age_factor(s.age_years, p), p.clearance_log_sd))
    clearance = p.clearance_l_h * enzyme_factor(s.phenotype, p) * spread
    s.clearance_l_h = unless_chosen(
        s.clearance_l_h, clip(clearance, MIN_CLEARANCE_L_H, MAX_CLEARANCE_L_H)
    )


@compiled
def _draw_illness(s: Patient, p: Parameters, draws: Draws) -> None:
    mean, sd = p.screened_hamd_mean, p.screened_hamd_sd
    rating = draw_truncated_normal(draws, mean, sd, p.entry_hamd - 0.5, MAX_HAMD)
    s.hamd = unless_chosen(s.hamd, np.rint(rating))
    # Entry is decided on a rating, so the truth lies nearer the mean of those screened.
    error_share = min(p.rating_sd**2 * mean / (NOISE_REFERENCE_HAMD * sd * sd), 1.0)
    expected = s.hamd + error_share * (mean - s.hamd)
    severity = draw_normal(draws, expected, sd * math.sqrt(error_share * (1 - error_share)))
    s.true_hamd = s.severity = unless_chosen(s.severity, clip(severity, 1.0, MAX_HAMD))
    lifted = clip(draw_normal(draws, p.placebo_mean, p.placebo_sd), -MAX_WORSENING, MAX_RELIEF)
    s.placebo_response = unless_chosen(s.placebo_response, lifted)


@compiled
def _draw_for_both_drugs(
    p: Parameters, draws: Draws, mean: float, sd: float
) -> tuple[float, float]:
    first = draw_normal(draws, 0.0, sd)
    rest = sd * math.sqrt(1 - p.drug_correlation**2)
    return mean + first, mean + draw_normal(draws, p.drug_correlation * first, rest)


@compiled
def admit(s: Patient, p: Parameters, draws: Draws) -> None:
    """Draw a patient."""
    age = draw_truncated_normal(draws, p.age_mean_years, p.age_sd_years, 18.0, 90.0)
    s.age_years = unless_chosen(s.age_years, age)
    _draw_metabolism(s, p, draws)
    _draw_illness(s, p, draws)
    first, second = _draw_for_both_drugs(p, draws, p.responsiveness_mean, p.responsiveness_sd)
    s.responsiveness = unless_chosen(s.responsiveness, clip(first, 0.0, MAX_RELIEF))
    s.second_responsiveness = unless_chosen(s.second_responsiveness, clip(second, 0.0, MAX_RELIEF))
    first, second = _draw_for_both_drugs(p, draws, 0.0, p.sensitivity_log_sd)
    s.sensitivity = unless_chosen(s.sensitivity, min(math.exp(first), MAX_SENSITIVITY))
    s.second_sensitivity = unless_chosen(
        s.second_sensitivity, min(math.exp(second), MAX_SENSITIVITY)
    )
    adherence = draw_beta(draws, p.adherence_shape[0], p.adherence_shape[1])
    s.adherence = unless_chosen(s.adherence, adherence)
    s.dose_mg = unless_chosen(s.dose_mg, 0.0)
    start_kinetics(s, p)
