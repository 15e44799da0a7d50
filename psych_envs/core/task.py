"""The record that holds everything particular to one environment."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from psych_envs.core.compile import compiled
from psych_envs.core.fields import Array
from psych_envs.core.layout import Layout
from psych_envs.core.parameters import record_type
from psych_envs.core.planning import Oracle


@dataclass(frozen=True)
class Outcome:
    """A clinical result of one episode.

    Attributes:
        doc: Its clinical name.
        unit: Its unit. "share" marks a yes-or-no outcome, whose mean is a share of patients.
        value: From the final state records and the parameters, one number a patient; NaN for
            patients to whom it does not apply.
        safety: Whether it measures harm.
    """

    doc: str
    unit: str
    value: Callable[[Any, Any], Any]
    safety: bool = False


class Reading(NamedTuple):
    """What real records say of one field, with one entry a record and NaN for a blank.

    Attributes:
        value: As stated, even outside the field's valid range.
        rise: How far it lies above the patient's lowest valid value so far; NaN if it is invalid.
        fall: How far it lies below their highest.
        beside: Every column of the same records, as stated.
        scaled: For a dose: from the name of a level's column and which records' levels to trust,
            the last such level in proportion to each dose; NaN unless the dose has risen since.
    """

    value: Array
    rise: Array
    fall: Array
    beside: Mapping[str, Array]
    scaled: Callable[[str, Array], Array]


@dataclass(frozen=True)
class Flag:
    """A red flag: a sign that the patient needs a clinician now, and not a policy's advice.

    It reads records and no chart, so it works on those that are too faulty to give a chart.

    Attributes:
        doc: The sign in words.
        reads: A column of the records, or a vector field, which is read as the mean of its entries.
        raised: From a `Reading` and the parameters, which records show the sign.
        source: Its origin; starts with "published" or "assumed".
        span: How many records back a rise or fall may start; by default any number.
        clears: From the records' columns, which of them may clear it; by default any that gives
            the field a valid value.
    """

    doc: str
    reads: str
    raised: Callable[[Reading, Any], Any]
    source: str = "assumed"
    span: int | None = None
    clears: Callable[[Mapping[str, Any]], Any] = lambda record: True


@dataclass(frozen=True)
class Limit:
    """A rule that no recommendation may break. It requires a thing by forbidding all else.

    The package's own limits are `@compiled`, work alike on one record and on an array of them,
    read only the clinician's chart, and together leave every chart at least one action.

    Attributes:
        doc: The rule in words.
        broken: From the records before and after `prescribe`, and the parameters, whether each
            patient's action breaks it.
        source: Its origin; starts with "published" or "assumed".
    """

    doc: str
    broken: Callable[[Any, Any, Any], Any]
    source: str = "assumed"


@dataclass(frozen=True)
class Refusal:
    """Charts of which the model knows nothing, so that no action is recommended.

    Attributes:
        doc: The reason in words.
        applies: From the charts and the parameters, which patients are refused.
        source: Its origin; starts with "published" or "assumed".
        mistake: It marks a record that cannot be right. Every record is then checked, and not
            only the last, and a refused one can be entered again.
    """

    doc: str
    applies: Callable[[Any, Any], Any]
    source: str = "assumed"
    mistake: bool = False


@dataclass(frozen=True)
class Records:
    """How a real patient's records state what the actions did.

    Attributes:
        days: From the parameters, the days between visits; None if the model has no calendar.
        treatment: The treatment fields that each record states, from which the action is worked
            out. Without any, records must name the action.
        doses: Those of them that may hold an amount which no action gives, each with the field
            that holds its last change, if there is one.
        tests: The measurements that exist only when ordered, each with the field that says so.
        opens_with_tests: `chart` takes in a test result at the first visit.
        keep: The action that an unchanged treatment stands for, where several would fit.
        age: The field that holds the age in years, which limits see advance with the visits.
        units: For a column, other names of the very same unit.
    """

    days: Callable[[Any], float] | None = None
    treatment: tuple[str, ...] = ()
    doses: Mapping[str, str | None] = field(default_factory=dict)
    tests: Mapping[str, str] = field(default_factory=dict)
    opens_with_tests: bool = False
    keep: int | None = None
    age: str | None = None
    units: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Task:
    """One environment. Nothing outside its folder knows more of it than this.

    The five functions are `@compiled` and work on one patient's record `s` and parameters `p`.

    Attributes:
        name: A Python identifier, such as "MoodStabilizer".
        summary: One line on the decision problem.
        step_unit: What one step is, such as "visit".
        parameters: Declares the constants, among them `horizon`.
        state: Declares a patient; a subclass of `State`.
        noise: Declares the draws of one step.
        actions: The discrete actions in words, or the name of each continuous one.
        paper: The fields of the default observation.
        history: The fields that `observation="history"` appends.
        info: The fields in `info`, besides the reward terms.
        admit: `(s, p, draws)` draws a patient and sets the first visit's state.
        prescribe: `(s, p, action)` writes the action into the treatment fields. It reads only
            what a clinician knows.
        respond: `(s, p, noise) -> bool` moves the patient one step, sets the reward terms and
            says whether the episode ends early. `s.step` still counts the steps before this one.
        chart: `(s, p)` updates the derived fields at each visit, the first included. It reads
            only what a clinician knows.
        guideline: `(s, p) -> action` is the rule of usual care. It reads only what a clinician
            knows, and returns an int, or a tuple of floats for continuous actions.
        outcomes: The clinical results, by name.
        continuous: Actions are a vector in [-1, 1].
        steps: The steps in a full episode, given the parameters.
        check: Raises `InputError` for parameters that are valid alone but not together.
        subgroups: By name, which patients belong, from the first state records and parameters.
        limits: What a recommendation must respect.
        records: How the recommender reads real patients' records.
        shift: The change in each parameter for `population_shift=1`, toward harder patients.
        oracle: How `psych_envs.evaluation.oracles` plans for this task, if it can.
        flags: Who gets no recommendation because they need a clinician now.
        refusals: Who gets none because the model knows nothing of them.
    """

    name: str
    summary: str
    step_unit: str
    parameters: type
    state: type
    noise: type
    actions: tuple[str, ...]
    paper: tuple[str, ...]
    history: tuple[str, ...]
    info: tuple[str, ...]
    admit: Callable[[Any, Any, Any], None]
    prescribe: Callable[[Any, Any, Any], None]
    respond: Callable[[Any, Any, Any], bool]
    chart: Callable[[Any, Any], None]
    guideline: Callable[[Any, Any], Any]
    outcomes: Mapping[str, Outcome]
    continuous: bool = False
    steps: Callable[[Any], int] = lambda p: p.horizon
    check: Callable[[Any], None] | None = None
    subgroups: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()
    records: Records = field(default_factory=Records)
    shift: Mapping[str, Any] = field(default_factory=dict)
    oracle: Oracle | None = None
    flags: tuple[Flag, ...] = ()
    refusals: tuple[Refusal, ...] = ()

    def __post_init__(self) -> None:
        """Spare a function that lacks `@compiled` an obscure error from numba."""
        for function in self.functions:
            compiled(function)

    @property
    def functions(self) -> tuple[Callable[..., Any], ...]:
        """The five that kernels call."""
        return self.admit, self.prescribe, self.respond, self.chart, self.guideline

    @functools.cached_property
    def record_types(self) -> str:
        """All that decides the types of its kernels' arguments."""
        records = (self.layout.dtype, self.noise_layout.dtype, record_type(self.parameters))
        fields = (self.actions, self.paper, self.history, self.layout.having("measured"))
        return repr([[record.fields for record in records], fields, self.continuous])

    @functools.cached_property
    def layout(self) -> Layout:
        """The state record."""
        return Layout(self.state)

    @functools.cached_property
    def noise_layout(self) -> Layout:
        """The noise record."""
        return Layout(self.noise)
