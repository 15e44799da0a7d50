"""A patient in danger is named first and gets no action, whatever else is wrong."""

import csv
import io
import itertools

import numpy as np
import pytest
from clinic import DOSE, LITHIUM, MOOD, PKPD, SLEEP, SWITCH, constant, course, last_visit, symptoms
from clinic import write as write_file
from hypothesis import given
from hypothesis import strategies as st

from psych_envs import InputError, Recommender
from psych_envs.catalog import ENVIRONMENTS, configure

LEVEL, CLEARANCE = "level_mmol_l", "creatinine_clearance_ml_min"


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("flags") / "visits.csv"
    return lambda records: write_file(path, records)


@pytest.fixture(params=["file", "visit"])
def answer(request, write):
    def last(env_id, records):
        if request.param == "visit":
            return last_visit(constant(env_id), records)
        (only,) = constant(env_id).recommend(write(records))
        return only

    return last


def is_urgent(answer, words):
    assert words in answer.urgent and answer.refusal
    assert (answer.action, answer.choice, answer.treatment) == (None, None, {})
    assert (answer.alternatives, answer.reasons, answer.policy_choice) == ([], [], None)
    return str(answer).startswith(f"URGENT: {answer.patient} needs a clinician now")


EDGES = [
    (LITHIUM, {}, {LEVEL: 1.49}, {LEVEL: 1.5}, "1.5 mmol/L"),
    (LITHIUM, {}, {"side_effects": 3}, {"toxic_signs": "yes"}, "toxicity"),
    (LITHIUM, {CLEARANCE: 35}, {CLEARANCE: 30}, {CLEARANCE: 29}, "under 30"),
    (LITHIUM, {}, {CLEARANCE: 76}, {CLEARANCE: 75}, "fallen by a quarter"),
    (LITHIUM, {}, {"mood": "depressed"}, {"mood": "manic"}, "mania"),
    (LITHIUM, {LEVEL: 0.9, "dose_mg": 600}, {"dose_mg": 999}, {"dose_mg": 1000}, "scaled"),
    (PKPD, {"hamd": 20}, {"hamd": 27}, {"hamd": 28}, "worsening"),
    (PKPD, {"hamd": 27}, {"hamd": 29}, {"hamd": 30}, "30 or more"),
    (DOSE, {"depression": 30}, {"depression": 30.9}, {"depression": 31}, "31 or more"),
    (SWITCH, symptoms(0.8), *(symptoms(0.8) | {"symptom_mood": x} for x in (0.89, 0.9)), "0.9 or"),
    (PKPD, {}, {"side_effects": 0.79}, {"side_effects": 0.8}, "side effects"),
    (PKPD, {}, {"level_ng_ml": 159}, {"level_ng_ml": 160}, "160 ng/mL"),
    (DOSE, {}, {"depression": 24.9}, {"depression": 25}, "worsening"),
    (DOSE, {}, {"side_effects": 8}, {"side_effects": 8.1}, "side effects"),
    (MOOD, {}, {"mood": 36}, {"mood": 35}, "worsening"),
    (MOOD, {}, {"mood": 79}, {"mood": 80}, "above or below"),
    (MOOD, {}, {"side_effects": 0.9}, {"side_effects": 1}, "side effects"),
    (SWITCH, symptoms(0.5), symptoms(0.69), symptoms(0.7), "mean symptom"),
    (SWITCH, {}, {"symptom_mood": 0.69}, {"symptom_mood": 0.7}, "mood symptom"),
    (SWITCH, symptoms(0.8), symptoms(0.84), symptoms(0.85), "0.85"),
    (SLEEP, {}, {"sleep_hours": 5}, {"sleep_hours": 4.9}, "5 hours"),
    (SLEEP, {}, {"mood": 0.41}, {"mood": 0.4}, "worsening"),
    (SLEEP, {"mood": 0.2}, {"mood": 0.11}, {"mood": 0.1}, "0.1 or less"),
]


@pytest.mark.parametrize(("env_id", "first", "under", "over", "words"), EDGES)
def test_each_flag_at_its_threshold(answer, env_id, first, under, over, words):
    calm = answer(env_id, course(env_id, first, under))
    assert calm.action and calm.urgent is None
    assert is_urgent(answer(env_id, course(env_id, first, over)), words)


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_every_environment_flags_worsening_and_describes_its_rules(env_id, cli):
    task, rules = configure(env_id).task, cli("describe", env_id, "--json").json()["safety"]
    assert any("worsening" in flag.doc or "mania" in flag.doc for flag in task.flags)
    assert [r["rule"] for r in rules] == [r.doc for r in task.flags + task.limits + task.refusals]
    assert all(rule["source"].startswith(("published (", "assumed")) for rule in rules)
    assert "red flag" in cli("describe", env_id).out


def test_a_relapse_is_measured_from_the_best_score(answer):
    scores = [{"hamd": score} for score in (24, 12, 5, 17)]
    assert is_urgent(answer(PKPD, course(PKPD, *scores)), "hamd was 17 at step 3")


@pytest.mark.parametrize(
    "fault",
    [
        {"step": 7},
        {"step": 0},
        {"step": None},
        {"step": 400},
        {"side_effects": None},
        {"dose_mg": 0.9},
        {"dose_mg": 9000},
        {"age_years": 12},
        {"dropped_out": "yes"},
        {LEVEL: 5.0},
        {LEVEL: 1e300},
    ],
    ids=str,
)
def test_no_other_fault_hides_a_flag(answer, fault):
    assert is_urgent(answer(LITHIUM, course(LITHIUM, {}, {LEVEL: 2.0} | fault)), "1.5 mmol/L")
    assert is_urgent(answer(LITHIUM, course(LITHIUM, fault, {CLEARANCE: 10})), "under 30")


def test_flags_outlast_the_horizon_and_the_valid_range(answer):
    assert is_urgent(answer(MOOD, course(MOOD, *[{}] * 9, {"mood": 30})), "worsening")
    assert is_urgent(answer(SLEEP, course(SLEEP, {"sleep_hours": 2})), "sleep_hours was 2")
    assert is_urgent(answer(LITHIUM, course(LITHIUM, {"toxic_signs": 2})), "toxic_signs was 2")
    assert is_urgent(answer(PKPD, course(PKPD, {"hamd": 10}, {"hamd": 26})), "worsening")


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ({}, True),
        ({LEVEL: -1}, True),
        ({LEVEL: 0.7, "step": 1}, True),
        ({LEVEL: 0.7, "step": None}, True),
        ({LEVEL: 0}, True),
        ({LEVEL: 0.5, "dose_mg": 600}, False),
    ],
    ids=str,
)
def test_only_a_later_valid_value_clears_a_flag(answer, later, stands):
    found = answer(LITHIUM, course(LITHIUM, {}, {LEVEL: 2.0}, later))
    assert is_urgent(found, "was 2 at step 1") if stands else found.action and not found.urgent


def test_a_level_of_0_clears_a_flag_only_without_the_drug(answer):
    assert is_urgent(answer(LITHIUM, course(LITHIUM, {LEVEL: 2.4}, {LEVEL: 0}, {})), "was 2.4")
    assert not answer(LITHIUM, course(LITHIUM, {LEVEL: 2.4}, {LEVEL: 0, "dose_mg": 0})).urgent
    levels = [{"level_ng_ml": level} for level in (None, 170, 0, None)]
    assert is_urgent(answer(PKPD, course(PKPD, *levels)), "was 170")
    faulty, again = course(LITHIUM, {LEVEL: 2.4, "mood": None}), course(LITHIUM, {LEVEL: 0})
    assert is_urgent(last_visit(constant(LITHIUM), faulty + again), "was 2.4")


@pytest.mark.parametrize("danger", [{"toxic_signs": "yes"}, {"dose_mg": 1800}], ids=str)
def test_toxicity_seen_or_expected_stands_until_a_new_level(answer, danger):
    changes = [{LEVEL: 0.8}, danger, {"dose_mg": 750}]
    assert is_urgent(answer(LITHIUM, course(LITHIUM, *changes)), "at step 1")
    assert answer(LITHIUM, course(LITHIUM, *changes, {"dose_mg": 750, LEVEL: 0.6})).action


def test_a_level_is_scaled_only_from_the_same_patients_plausible_dose(answer, write):
    doubled = course(PKPD, {}, {"level_ng_ml": 80}, {"dose_mg": 20})
    assert is_urgent(answer(PKPD, doubled), "scaled")
    assert not answer(LITHIUM, course(LITHIUM, {"dose_mg": 0.9}, {})).urgent
    small = course(LITHIUM, {"dose_mg": 300}, patient="Bo")
    answers = constant(LITHIUM).recommend(write(small + course(LITHIUM, {LEVEL: None})))
    assert [found.urgent for found in answers] == [None, None]


@pytest.mark.parametrize(
    ("env_id", "name", "most"),
    [
        (LITHIUM, "dose_mg", 2400),
        (PKPD, "dose_mg", 40),
        (DOSE, "dose_mg", 40),
        (MOOD, "dose_mg", 600),
        (SWITCH, "dose", 4),
    ],
)
def test_an_overdose_is_urgent(answer, env_id, name, most):
    high = answer(env_id, course(env_id, {name: most}))
    assert high.refusal and not high.urgent
    assert is_urgent(answer(env_id, course(env_id, {name: most + 1})), f"was {most + 1} ")


@pytest.mark.parametrize(
    ("weeks", "then", "urgent"), [(13, 97, True), (14, 97, False), (40, 66, False), (40, 65, True)]
)
def test_a_slow_fall_in_clearance_is_urgent_only_at_a_half(answer, weeks, then, urgent):
    changes = [{CLEARANCE: 130}, *[{}] * (weeks - 1), {CLEARANCE: then}]
    found = answer(LITHIUM, course(LITHIUM, *changes))
    assert (bool(found.urgent), not found.action) == (urgent, urgent)


@pytest.mark.parametrize(
    ("env_id", "name", "values"),
    [(LITHIUM, CLEARANCE, (90, 900, 90)), (PKPD, "hamd", (22, -9, 22))],
)
def test_an_invalid_value_starts_no_rise_or_fall(answer, env_id, name, values):
    found = answer(env_id, course(env_id, *({name: value} for value in values)))
    assert found.refusal and not found.urgent


def dated(env_id, name, values, dates):
    records = course(env_id, *({name: v, "date": d} for v, d in zip(values, dates, strict=True)))
    return [{key: record[key] for key in record if key != "step"} for record in records]


WEEKS, MONTHS = ["2025-12-22", "2025-12-29"], ["2025-11-05", "2025-12-05"]


@pytest.mark.parametrize("way", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("start", [0, 1], ids=["three rows", "two rows"])
@pytest.mark.parametrize(
    ("env_id", "name", "values", "dates"),
    [
        (LITHIUM, LEVEL, (0.7, 0.8, 2.2), WEEKS),
        (LITHIUM, CLEARANCE, (100, 100, 70), WEEKS),
        (PKPD, "hamd", (22, 18, 28), WEEKS),
        (MOOD, "side_effects", (0, 0, 1.5), MONTHS),
        (MOOD, "mood", (55, 60, 32), MONTHS),
    ],
)
def test_a_mistyped_year_hides_no_flag(write, env_id, name, values, dates, start, way):
    records = dated(env_id, name, values[start:], [*dates, "2025-01-05"][start:])[::way]
    (found,) = constant(env_id).recommend(write(records))
    assert is_urgent(found, f"{name} was {values[-1]} on 2025-01-05")


def test_a_mistyped_year_gives_no_advice_on_the_wrong_visit(write):
    records = dated(MOOD, "dose_mg", (100, 150, 200), [*MONTHS, "2025-01-05"])
    assert "year may be mistyped" in constant(MOOD).recommend(write(records))[0].refusal
    truly = dated(MOOD, "dose_mg", (200, 100, 150), ["2025-01-05", *MONTHS])
    assert constant(MOOD).recommend(write(truly))[0].action


@pytest.mark.parametrize("way", [1, -1])
def test_a_missed_visit_does_not_turn_recovery_into_worsening(write, way):
    records = dated(PKPD, "hamd", (28, 20, 12), [*WEEKS, "2026-01-12"])[::way]
    (found,) = constant(PKPD).recommend(write(records))
    assert "no record for 2026-01-05" in found.refusal and not found.urgent


@pytest.mark.parametrize(
    ("env_id", "name", "values", "dates"),
    [
        (PKPD, "hamd", (31, 25, 18, 12), [*WEEKS, "2026-01-05", "2026-01-12"]),
        (MOOD, "side_effects", (1.5, 1.2, 0.4, 0), [*MONTHS, "2025-12-12", "2026-03-01"]),
    ],
)
def test_every_order_of_a_sound_file_gives_one_answer(write, env_id, name, values, dates):
    orders = itertools.permutations(dated(env_id, name, values, dates))
    clean, *others = (constant(env_id).recommend(write(rows))[0].document() for rows in orders)
    assert clean["action"] and others == [clean] * 23


@pytest.mark.parametrize("word", ["mania", "Hypomanic", "manic episode"])
def test_a_misspelt_category_still_names_its_flag(answer, word):
    with pytest.raises(InputError, match=r"^URGENT: Ann .* mania .* Besides, .*unknown value"):
        answer(LITHIUM, course(LITHIUM, {}, {"mood": word}))


def test_dates_and_steps_that_disagree_clear_nothing(answer):
    records = course(LITHIUM, {LEVEL: 2, "date": "2026-03-09"}, {LEVEL: 0.7, "date": "2026-03-02"})
    assert is_urgent(answer(LITHIUM, records), "on 2026-03-09")


@given(st.lists(st.lists(st.integers(0, 34), min_size=1, max_size=6), min_size=1, max_size=5))
def test_a_shuffled_file_flags_whom_a_plain_loop_does(write, patients):
    records, expected = [], {}
    for i, scores in enumerate(patients):
        records += course(PKPD, *({"hamd": score} for score in scores), patient=f"p{i}")
        rise = scores[-1] - min(scores)
        worse = (rise >= 8 and scores[-1] >= 24) or (rise >= 12 and scores[-1] >= 17)
        expected[f"p{i}"] = worse or scores[-1] >= 30
    np.random.default_rng(0).shuffle(records)
    assert {a.patient: bool(a.urgent) for a in constant(PKPD).recommend(write(records))} == expected


def test_the_policy_is_not_asked_about_a_flagged_patient(write):
    def policy(obs):
        raise AssertionError

    recommender, records = Recommender(policy, LITHIUM), course(LITHIUM, {LEVEL: 2.0})
    assert is_urgent(recommender.visit(records[0]), "1.5")
    assert is_urgent(recommender.recommend(write(records))[0], "1.5")


@pytest.mark.parametrize("action", [-1, 10, 2.5])
def test_a_policys_bad_action_is_an_error_that_names_the_flagged(action, write):
    with pytest.raises(InputError, match=r"^URGENT: Toxic .* from 0 to 9"):
        Recommender(lambda obs: action, LITHIUM).recommend(write(ward()))


def test_a_faulty_visits_flag_is_kept_until_that_value_is_corrected_or_forgotten():
    recommender, (first, second, third) = constant(LITHIUM), course(LITHIUM, {}, {}, {})
    recommender.visit(first)
    assert "outside the valid range" in recommender.visit(second | {LEVEL: 7}).refusal
    assert is_urgent(recommender.visit(second), "was 7")
    assert recommender.visit(third | {LEVEL: 0.7}).action

    assert recommender.visit(third | {"step": 9, "toxic_signs": "yes"}).urgent
    assert is_urgent(recommender.visit(third | {"step": 3}), "at step 9")
    recommender.forget("Ann")
    assert recommender.visit(first).action


def test_a_faulty_visit_neither_clears_a_flag_nor_leaves_a_false_one():
    recommender, (first, second) = constant(PKPD), course(PKPD, {"hamd": 26}, {"hamd": 25})
    recommender.visit(first)
    assert recommender.visit(second | {"step": 5, "hamd": 2}).urgent is None
    assert recommender.visit(second).action
    assert recommender.visit(second | {"step": 2, "hamd": 34}).urgent
    assert recommender.visit(second | {"step": 8}).urgent


@pytest.mark.parametrize("fault", [{"weight_kg": "heavy"}, {"wieght": 80}, {"date": "soon"}])
def test_an_unreadable_visit_names_its_flag_and_keeps_it(fault):
    recommender, (first, second) = constant(LITHIUM), course(LITHIUM, {}, {})
    recommender.visit(first)
    with pytest.raises(InputError, match=r"^URGENT: Ann .* was 2 .* Besides, "):
        recommender.visit(second | {LEVEL: 2} | fault)
    assert is_urgent(recommender.visit(second), "was 2")


def ward():
    return [
        *course(LITHIUM, {}, patient="Calm"),
        *course(LITHIUM, {LEVEL: 1.6}, {LEVEL: 0.8, "dose_mg": 600}, patient="Better"),
        *course(LITHIUM, {}, {LEVEL: 2.25}, patient="Toxic"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Calm,0,well", "Calm,0,fine", "row 2, column 'mood'"),
        ("Calm,0,well", ",0,well", "id is missing"),
        ("Calm,0,well", 'Calm,0,"well', "broken quotes"),
        ("Calm,0,well", "Calm,0,well,,", "more cells"),
        ("Calm", "Zoë", "--encoding"),
        ("weight_kg", "Weight (lb)", "lacks columns"),
        ("weight_kg", "Age", "lacks columns"),
        ("2.25", ">2.25", "not a number"),
        ("2.25", "2.25 H", "not a number"),
    ],
)
def test_a_file_that_cannot_be_read_still_names_the_flagged(write, old, new, cause):
    path = write(ward())
    path.write_bytes(path.read_text().replace(old, new).encode("cp1252"))
    with pytest.raises(
        InputError, match=rf"^URGENT: Toxic .* was 2\.25 .* Besides, .*{cause}"
    ) as e:
        constant(LITHIUM).recommend(path)
    assert "Better" not in str(e.value)


def test_an_error_names_every_flagged_patient(write):
    records = [course(LITHIUM, {LEVEL: 2, "mood": "?!"}, patient=f"w{i}.")[0] for i in range(30)]
    with pytest.raises(InputError) as error:
        constant(LITHIUM).read(write(records))
    assert all(f"w{i}." in str(error.value) for i in range(30))


def test_every_output_leads_with_the_flagged(cli, tiny_run, write, tmp_path):
    run, path = tiny_run(LITHIUM, "q"), write(ward())
    table = cli("recommend", run, path).out.splitlines()
    assert table[0].startswith("URGENT: Toxic") and table[3].split()[:2] == ["Toxic", "URGENT:"]
    rows = list(csv.DictReader(io.StringIO(cli("recommend", run, path, "--format", "csv").out)))
    assert [row["patient"] for row in rows] == ["Toxic", "Calm", "Better"]
    assert rows[0]["urgent"].startswith("URGENT") and not rows[0]["action"] + rows[1]["urgent"]
    document = cli("recommend", run, path, "--json").json()
    assert next(iter(document.items())) == ("urgent_patients", ["Toxic"])
    listed = [
        (a["patient"], bool(a["urgent"]), not a["action"]) for a in document["recommendations"]
    ]
    assert listed == [("Calm", False, False), ("Better", False, False), ("Toxic", True, True)]
    assert cli("recommend", run, path, "--out", tmp_path / "o.csv").err.startswith("URGENT: Toxic")

    for patient in ([], ["--patient", "Toxic"], ["--patient", "Nobody"]):
        result = cli("explain", run, "--file", path, *patient)
        assert (result.status, result.out) == (2, "") and "error: URGENT: Toxic" in result.err
    calm = ("explain", run, "--file", path, "--patient", "Calm")
    assert cli(*calm).out.startswith("URGENT: Toxic")
    assert cli(*calm, "--json").json()["urgent_patients"] == ["Toxic"]
