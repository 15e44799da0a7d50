"""What is remembered of a patient whose visits are entered one at a time."""

import numpy as np

from psych_envs.records.charts import Charts
from psych_envs.records.columns import DATE, STEP, Visits
from psych_envs.records.flags import Alert, alerts, in_words
from psych_envs.records.history import Histories

Row = dict[str, float]


class Case:
    """One patient's history, and the red flags of visits that were too faulty to join it.

    Attributes:
        patient: The id, as the visits that were kept spell it.
        history: Where those leave off; None before the first.
    """

    def __init__(self, keeper: Charts, patient: str) -> None:
        self._keeper, self.patient = keeper, patient
        self.history: Histories | None = None
        self._names = list(keeper.columns)
        self._rows = np.zeros((0, len(self._names)))
        self._kept = 0
        self._held: list[tuple[Alert, Row]] = []

    def keep(self, visit: Visits, history: Histories) -> str | None:
        """Add a sound visit, and say why the patient is urgent, if they are."""
        (self.patient,), self.history = visit.patients, history
        row = self._row(visit) | {STEP: float(self._kept)}
        self._rows = np.vstack([self._rows[: self._kept], list(row.values())])
        self._kept += 1
        self._held = [(a, old) for a, old in self._held if not self._answers(row, a, old)]
        return in_words([*(alert for alert, _ in self._held), *self._alerts()])

    def set_aside(self, visit: Visits) -> str | None:
        """Like `keep`, for a faulty visit. It can raise a flag, but never clear one."""
        row = self._row(visit)
        self._rows = np.vstack([self._rows, list(row.values())])
        raised = self._alerts()
        self._held += [(alert, row) for alert in raised if alert.record == len(self._rows) - 1]
        return in_words([*(alert for alert, _ in self._held), *raised])

    def _row(self, visit: Visits) -> Row:
        return {name: float(visit.column(name)[0]) for name in self._names}

    def _answers(self, row: Row, alert: Alert, faulty: Row) -> bool:
        """Whether a sound visit corrects or follows a faulty one, with a value for its flag."""
        names = self._keeper.task.layout.spread([alert.flag.reads])
        if any(np.isnan(row[name]) for name in names):
            return False
        if alert.flag.reads in self._keeper.task.records.tests and not alert.flag.clears(row):
            return False
        return not any(row[clock] < faulty[clock] for clock in (DATE, STEP))

    def _alerts(self) -> list[Alert]:
        size = len(self._rows)
        values = dict(zip(self._names, self._rows.T, strict=True))
        doubtful = np.arange(size) >= self._kept
        visits = Visits([self.patient], np.zeros(size, int), values, doubtful=doubtful)
        return list(alerts(self._keeper, visits, in_order=True))
