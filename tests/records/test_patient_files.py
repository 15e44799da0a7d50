"""Patient files as people save them, and the recommend command."""

import csv
import datetime
import io
import json
import math

import pytest

from psych_envs import InputError, Recommender
from psych_envs.catalog import ENVIRONMENTS, configure
from psych_envs.core.text import DISCLAIMER
from psych_envs.records.columns import columns_of
from psych_envs.records.files import read_visits

HEADER = "patient,date,age_years,bmi,depression,side_effects,dose_mg,days_on_drug,switched\n"
FILE = HEADER + "007,2026-02-03,41,24.5,22,0,10,0,no\n007,2026-02-17,,,18.25,1.5,15,,no\n"


@pytest.fixture
def read(tmp_path):
    def reading(text, *options):
        path = tmp_path / "visits.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_visits(path, columns_of(configure("EscitalopramDose-v0")), *options)

    return reading


def dated(first, second):
    return FILE.replace("2026-02-03", first).replace("2026-02-17", second)


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace(",", ";").replace(".", ","),
        "sep=;\n" + FILE.replace(",", ";"),
        FILE.replace(",", "\t"),
        FILE.replace(",", " , "),
        FILE.replace("\n", ",,\n"),
        "Patient visits, March\n,,\n" + FILE.replace("\n", "\n\n,,,\n"),
        FILE.replace(HEADER, HEADER.upper().replace("_", " ")),
        FILE.replace("patient,", "Patient ID,").replace("dose_mg", "Dose (mg)"),
        FILE.replace("no\n007", "no\n" + HEADER + "007"),
        FILE.replace("007", "'007"),
        FILE.replace("007", '="007"'),
        FILE.replace(",15,", ",15 MG,").replace("no\n", "FALSE\n").replace(",,,", ",NA,,"),
        FILE.replace("18.25", '"18,25"'),
        dated("03/02/2026", "17/02/2026"),
        dated("2/3/2026", "2/17/2026"),
        dated("03.02.2026", "17.02.2026"),
        dated("2026/2/3 09:30", "2026-02-17T23:30:00Z"),
        dated("3-Feb-26", '"Tuesday, February 17th, 2026"'),
    ],
)
def test_spellings_of_one_file_read_alike(read, text):
    visits = read(text)
    values = {name: column.tolist() for name, column in visits.values.items()}
    assert visits.patients == ["007"] and visits.ignored == ()
    assert values["date"] == [datetime.date(2026, 2, day).toordinal() for day in (3, 17)]
    assert values["depression"] == [22, 18.25] and values["dose_mg"] == [10, 15]
    assert values["switched"] == [0, 0] and values["bmi"][0] == 24.5
    assert math.isnan(values["age_years"][1])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (dated("03/02/2026", "04/02/2026"), "row 2, column 'date': the date '03/02/2026' is ambig"),
        (dated("03/02/26", "17/02/26"), "row 2, column 'date'.*ambiguous"),
        (dated("2026-02-03", "2026-02-30"), "row 3, column 'date'.*not a date"),
        (dated("46056", "46070"), "row 2, column 'date'.*YYYY-MM-DD"),
        ("Title\n\n" + FILE.replace(",15,", ",1O,"), "row 5, column 'dose_mg': '1O' is not a num"),
        (FILE.replace(",15,", ",15 g,"), "not a number of mg"),
        (FILE.replace(",15,", ",inf,"), "not a number"),
        (FILE.replace(",15,", ",1_5,"), "not a number"),
        (FILE.replace("18.25", "18,25"), "row 3, column 10: more cells"),
        (HEADER.replace(",", ";") + "a;2026-02-03;41;24;22;0;1.200;0;no", "'1.200' is ambiguous"),
        (FILE.replace("\n007,2026-02-17", "\n,2026-02-17"), "row 3, column 'patient'"),
        (FILE.replace("007", "0\x1b07"), "printable"),
        (FILE.replace("18.25", '"18.25'), "broken quotes"),
        (FILE.replace("bmi", "dose mg"), "columns 4 and 7 both hold dose_mg"),
        (FILE.replace("dose_mg", "Dose (g)"), "lacks columns .*: dose_mg"),
        (HEADER, "no visits"),
        ("", "no header"),
        (FILE.encode("utf-16"), "--encoding"),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_why(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_options_settle_what_a_file_leaves_open(read):
    text = dated("03/02/2026", "04/02/26")
    assert [b - a for a, b in (read(text, o).values["date"] for o in ("dmy", "mdy"))] == [1, 31]
    assert read(FILE.replace("007", "Zoë").encode("cp1252"), None, "cp1252").patients == ["Zoë"]


@pytest.mark.parametrize(("other", "dose"), [("24,5", 1200), ("24.5", 1.2)])
def test_other_numbers_show_which_mark_is_decimal(read, other, dose):
    text = HEADER.replace(",", ";") + f"a;2026-02-03;41;{other};22;0;1.200;0;no"
    assert read(text).values["dose_mg"] == [dose]


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
def test_every_template_gets_recommendations(env_id, tmp_path):
    action = [0, 1, 0, 1] if configure(env_id).task.continuous else 1
    recommender = Recommender(lambda obs: action, env_id)
    (tmp_path / "t.csv").write_text(recommender.template())
    assert [answer.refusal for answer in recommender.recommend(tmp_path / "t.csv")] == [None] * 3


@pytest.fixture
def run(tiny_run):
    return tiny_run("EscitalopramDose-v0", "q")


def test_each_format_keeps_ids_as_text_and_warns_once(cli, run, tmp_path):
    ids = ["007", "7", "=1+1", "-2", "@x", "1E5", "MAR1", "Ann"]
    rows = [f"{patient},2026-02-03,41,24.5,22,0,10,0,no\n" for patient in ids]
    path = tmp_path / "f.csv"
    path.write_text(HEADER + "".join(rows) + "old,2026-02-03,95,24.5,22,0,10,0,no\n")
    outputs = {kind: cli("recommend", run, path, "--format", kind).out for kind in ("table", "csv")}
    outputs["json"] = cli("recommend", run, path, "--json").out
    for text in outputs.values():
        assert text.count(DISCLAIMER) == 1 and "row 10: age_years is 95" in text
    answers = json.loads(outputs["json"])["recommendations"]
    assert [answer["patient"] for answer in answers] == [*ids, "old"]
    assert [answer["action"] is None for answer in answers] == [False] * 8 + [True]
    table = list(csv.DictReader(io.StringIO(outputs["csv"])))
    guarded = ["'007", "7", "'=1+1", "'-2", "'@x", "'1E5", "'MAR1", "Ann", "old"]
    assert [row["patient"] for row in table] == guarded
    assert [row["action"] or None for row in table] == [answer["action"] for answer in answers]
    assert list(tmp_path.iterdir()) == [path]


def test_the_command_writes_only_new_files(cli, run, tmp_path):
    example, out = tmp_path / "example.csv", tmp_path / "out.json"
    assert cli("recommend", run, example, "--template").status == 0
    assert cli("recommend", run, "--template").out == example.read_text()
    assert cli("recommend", run, example, "--out", out, "--explain").status == 0
    assert all(answer["reasons"] for answer in json.loads(out.read_text())["recommendations"])
    for arguments in ([example, "--template"], [example, "--out", example]):
        result = cli("recommend", run, *arguments)
        assert result.status == 2 and "already exists" in result.err
    assert "was trained on" in cli("recommend", run, example, "--env", "Circadian-v0").err
    assert cli("recommend", run, tmp_path / "none.csv").status == 2
