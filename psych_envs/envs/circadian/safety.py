"""The red flags and limits of Circadian-v0."""

from typing import Any

from psych_envs.core.compile import compiled
from psych_envs.core.task import Flag, Limit
from psych_envs.envs.circadian.parameters import Parameters

FLAGS = (
    Flag(
        "under 5 hours of sleep, which can bring on mania or be a sign of it",
        "sleep_hours",
        lambda hours, p: hours.value < 5,
    ),
    Flag(
        "marked worsening: mood stability has fallen from its highest by 0.3 to 0.5 or less",
        "mood",
        lambda mood, p: (mood.fall >= 0.3) & (mood.value <= 0.5),
    ),
    Flag("a mood stability of 0.1 or less", "mood", lambda mood, p: mood.value <= 0.1),
)


@compiled
def _shifted_too_far(before: Any, after: Any, p: Parameters) -> Any:
    return after["sleep_shift"] != after["requested_shift"]


@compiled
def _shifted_to_unsafe_hours(before: Any, after: Any, p: Parameters) -> Any:
    shift = after["sleep_shift"]
    hours = before["sleep_hours"] + p.hours_per_shift * shift
    return ((shift < 0) & (hours < p.safe_hours[0])) | ((shift > 0) & (hours > p.safe_hours[1]))


@compiled
def _medication_missed(before: Any, after: Any, p: Parameters) -> Any:
    return after["adherence"] < 0


LIMITS = (
    Limit("sleep must not move by more than max_sleep_shift in a day", _shifted_too_far),
    Limit(
        "sleep must not be shortened to under 6 hours, or lengthened to over 9",
        _shifted_to_unsafe_hours,
        "assumed (the hours that the paper penalises)",
    ),
    Limit("irregular or missed medication must not be advised", _medication_missed),
)
