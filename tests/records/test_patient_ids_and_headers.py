"""One patient is never silently split, and a column is known by every label that we show."""

import pytest
from clinic import LITHIUM, constant, course, last_visit, write

from psych_envs import InputError
from psych_envs.catalog import ENVIRONMENTS
from psych_envs.records.listing import guide
from psych_envs.report.description import describe

LEVEL = "level_mmol_l"
TWINS = [
    ("bed 4", "Bed 4"),
    ("bed 4", "bed4"),
    ("bed 4", "bed 4."),
    ("bed 4", "bed  4"),
    ("bed 4", "bed\xa04"),
    ("bed 4", "bed\u20094"),
    ("bed 4", "ｂｅｄ ４"),
    ("bed-4", "bed–4"),
    ("Weiß", "WEISS"),
    ("7", "7.0"),
    ("O'Brien", "O’Brien"),
    ("ward 7", "ward_7"),
]


@pytest.mark.parametrize(("one", "other"), TWINS)
def test_two_spellings_are_refused(one, other, tmp_path):
    recommender, records = constant(LITHIUM), course(LITHIUM, {}, {"patient": other}, patient=one)
    (answer,) = recommender.recommend(write(tmp_path / "f.csv", records))
    for found in (answer, last_visit(recommender, records)):
        assert found.action is None and f"{one!r} and {other!r}" in found.refusal
    with pytest.raises(InputError, match="is on record as"):
        recommender.forget(other)
    assert recommender.visit(records[1], patient=one).action


@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_spelling_hides_no_flag(row, tmp_path):
    records = course(LITHIUM, {}, {"patient": "ann"}, {"patient": "ANN"})
    records[row]["toxic_signs"] = "yes"
    (answer,) = constant(LITHIUM).recommend(write(tmp_path / "f.csv", records))
    assert (
        "toxicity" in answer.urgent and "toxicity" in last_visit(constant(LITHIUM), records).urgent
    )


@pytest.mark.parametrize(
    ("one", "other"), [("Zoë", "Zoe\u0308"), ("a", " a "), ("a", "a\u200b"), (7, 7.0), (7, "7")]
)
def test_one_id_in_two_encodings_is_one_patient(one, other):
    recommender, records = constant(LITHIUM), course(LITHIUM, {}, {"patient": other}, patient=one)
    assert last_visit(recommender, records).action
    recommender.forget(other)
    assert recommender.visit(records[0]).action


def test_other_ids_stay_apart(tmp_path):
    ids = [
        "007",
        "7",
        "a-1",
        "a1",
        "Zoë",
        "Zoe",
        "1-11",
        "11-1",
        "2_22",
        "22_2",
        "7.1",
        "7.10",
        "70",
    ]
    records = [course(LITHIUM, {}, patient=patient)[0] for patient in ids]
    answers = constant(LITHIUM).recommend(write(tmp_path / "f.csv", records))
    assert [answer.patient for answer in answers if answer.action] == ids


@pytest.mark.parametrize("nobody", [None, float("nan"), " "])
def test_a_blank_id_is_nobody(nobody):
    with pytest.raises(InputError, match="id is missing"):
        constant(LITHIUM).visit(course(LITHIUM, {}, patient=nobody)[0])


@pytest.mark.parametrize("env_id", [*ENVIRONMENTS, "toy_task:Fever-v0"])
def test_every_label_that_we_show_is_a_header(env_id, tmp_path):
    recommender, path = constant(env_id), tmp_path / "f.csv"
    labels = {name: {label} for name, label, *_ in guide(recommender).rows[1:]}
    for name, column in recommender.columns.items():
        labels[name] |= {column.field.doc, f"{name} ({column.field.unit})"}
    described = describe(recommender.subject.config)
    for entry in (
        e for key in ("observation", "history", "info", "patient") for e in described[key]
    ):
        for name in {entry["name"], f"action_{entry['name']}"} & set(labels):
            labels[name] |= {entry["doc"], f"{entry['doc']} ({entry['unit']})"}
    # Every column, each with a value of its own to show where it was read from.
    cells = dict.fromkeys(labels, "") | {"date": "2026-01-05"}
    for name, titles in labels.items():
        for title in titles:
            record = {
                title if n == name else n: "1" if n == name != "date" else c
                for n, c in cells.items()
            }
            visits = recommender.read(write(path, [{"patient": "a"} | record]))
            assert visits.ignored == () and visits.values[name][0] >= 1, title


@pytest.mark.parametrize(
    ("title", "cell"),
    [(LEVEL, "0.7 mEq/L"), (LEVEL, "0.7meq/l"), ("Level (mEq/L)", "0.7"), ("level_meq_l", "0.7"),
     ("Last 12-hour level (mEq/L)", "0.7 mmol/L"), ("Level", "0.7")],
)  # fmt: skip
def test_milliequivalents_are_millimoles(title, cell, tmp_path):
    (record,) = course(LITHIUM, {})
    assert constant(LITHIUM).visit(record | {LEVEL: cell}).observation[2] == pytest.approx(0.7)
    del record[LEVEL]
    visits = constant(LITHIUM).read(write(tmp_path / "f.csv", [record | {title: cell}]))
    assert visits.values[LEVEL] == [0.7]


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_a_header_in_another_unit_is_not_ours(env_id, tmp_path):
    recommender = constant(env_id)
    record = {"patient": "a"} | dict.fromkeys(recommender.columns, "")
    for name, column in recommender.columns.items():
        for title in (f"{column.field.doc} (g)", f"{column.field.doc} (%)", f"{name} [mg/dL]"):
            visits = recommender.read(write(tmp_path / "f.csv", [record | {title: "1"}]))
            assert visits.ignored == (title,)


def test_a_bare_label_gives_way_to_the_name_but_a_second_unit_does_not(tmp_path):
    (record,), path = course(LITHIUM, {}), tmp_path / "f.csv"
    visits = constant(LITHIUM).read(write(path, [{"Dose": "twice daily"} | record]))
    assert visits.ignored == ("Dose",) and visits.values["dose_mg"] == [900]
    with pytest.raises(InputError, match="both hold level_mmol_l"):
        constant(LITHIUM).read(write(path, [record | {"Level (mEq/L)": 2}]))
