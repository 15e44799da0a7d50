"""Patients' ids: which are valid, and which may be one patient's in two spellings."""

import re
import unicodedata

from psych_envs.core.errors import InputError
from psych_envs.records.cells import tidy


def checked_id(text: str) -> str:
    """A tidy cell as an id that is safe to print."""
    if not text:
        raise InputError("the patient's id is missing")
    if not text.isprintable() and not all(
        c.isprintable() or unicodedata.category(c) == "Zs" for c in text
    ):
        raise InputError(f"a patient's id must be printable text, got {text!r}")
    return text


def id_of(patient: object) -> str:
    """A Python value as an id. A table's 7.0 is the patient 7, and its NaN is nobody."""
    if patient is None or (isinstance(patient, float) and patient != patient):
        patient = ""
    elif isinstance(patient, float) and patient.is_integer():
        patient = int(patient)
    return checked_id(tidy(str(patient)))


def id_key(text: str) -> str:
    """What is left of an id without case, spacing, apostrophes, Unicode form or a stray ending."""
    text = re.sub("['`´‘’ʼ′]", "", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = "".join("-" if unicodedata.category(c) == "Pd" else c for c in text)
    # An underscore stands for a space, except that it keeps 1_11 apart from 11_1.
    text = re.sub(r"(?<=\d)_+(?=\d)", "-", text).replace("_", "")
    text = "".join(text.lower().split()).rstrip(".,;:")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)  # A table may write the number 7 as 7.0.


def spelling_problem(spellings: list[str]) -> str:
    """Why records under these ids are neither joined nor kept apart."""
    return (
        f"the id is written as {' and '.join(map(repr, spellings))}; write it in one way, or give "
        "different patients ids that differ in more than case, spacing or punctuation"
    )
