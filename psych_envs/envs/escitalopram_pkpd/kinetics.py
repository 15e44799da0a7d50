"""One-compartment kinetics with first-order absorption and daily doses, in closed form."""

import math

from psych_envs.core.compile import compiled
from psych_envs.core.fields import Array
from psych_envs.envs.escitalopram_pkpd.parameters import Parameters
from psych_envs.envs.escitalopram_pkpd.state import DAYS, NORMAL, Patient

HOURS = 24.0
NG_ML_PER_MG_L = 1000.0
REFERENCE_AGE_YEARS = 25.0


@compiled
def log_age_factor(age_years: float, p: Parameters) -> float:
    """The logarithm of clearance at this age against that at the reference age."""
    return -p.clearance_fall_per_year * (age_years - REFERENCE_AGE_YEARS)


@compiled
def enzyme_factor(phenotype: float, p: Parameters) -> float:
    """Clearance against a normal metaboliser's. Each allele supplies half the enzyme."""
    alleles = phenotype + 1 - NORMAL  # Null alleles count -1 and *17 alleles +1.
    change = p.increased_allele_activity - 1 if alleles > 0 else 1.0
    return 1 + p.cyp2c19_share * 0.5 * alleles * change


@compiled
def start_kinetics(s: Patient, p: Parameters) -> None:
    """Work out the patient's daily constants, and the steady trough of any dose at entry."""
    elimination, absorption = s.clearance_l_h / p.volume_l, p.absorption_per_h
    s.daily_decay = math.exp(-HOURS * elimination)
    # Under 1e-5 of a dose is still in the gut after a day, so none is carried over.
    peak_per_mg = NG_ML_PER_MG_L / p.volume_l * absorption / (absorption - elimination)
    s.trough_per_mg = peak_per_mg * s.daily_decay
    s.trough_ng_ml = s.dose_mg * s.trough_per_mg / (1 - s.daily_decay)


@compiled
def take_week(s: Patient, p: Parameters, chance: float, luck: Array) -> float:
    """Take each day's dose with `chance`, move the levels, and return the share of doses taken."""
    trough, rise, doses = s.trough_ng_ml, s.dose_mg * s.trough_per_mg, 0.0
    for day in range(DAYS):
        swallowed = 1.0 if luck[day] < chance else 0.0
        trough = trough * s.daily_decay + swallowed * rise
        doses += swallowed
    # What went in and did not stay was cleared, which gives the area under the curve.
    cleared = NG_ML_PER_MG_L * doses * s.dose_mg + p.volume_l * (s.trough_ng_ml - trough)
    s.mean_level_ng_ml = max(cleared, 0.0) * (1 / (HOURS * DAYS) / s.clearance_l_h)
    s.trough_ng_ml = trough
    return doses * (1 / DAYS)
