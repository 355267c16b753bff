"""An MDP as people save it is the same MDP, or else an error that names the cause."""

import json
import re

import pytest

from rl.errors import InvalidInputError
from rl.mdp.from_csv import read_csv
from rl.mdp.from_json import read_json
from rl.mdp.table import build

CLEAN = """\
state,action,next_state,probability,reward,terminal
ok,run,ok,0.75,1200.5,false
ok,run,usé,0.25,1200.5,false
usé,repair,ok,1,-5,false
usé,sell,gone,1,30,true
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def from_csv(text, encoding="utf-8"):
    return build(read_csv(text.encode(encoding), encoding)).to_files()


def from_json(transitions, **fields):
    return build(read_json({"id": "mdp", "transitions": transitions} | fields)[1]).to_files()


def transitions(text=CLEAN):
    header, *rows = (line.split(",") for line in text.splitlines())
    return [dict(zip(header, [*row[:3], *map(json.loads, row[3:])], strict=True)) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        EUROPEAN,
        EUROPEAN.replace("0,75", "0,750000"),
        EUROPEAN.replace("1200", "1.200"),
        EUROPEAN.replace("1200", "1\u202f200").replace("-5", "\u22125"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("1200.5", '"1,200.50"'),
        CLEAN.replace("0.75", "75%").replace("0.25", "1/4").replace("30", "3E+01"),
        CLEAN.replace(",false", ",").replace("true", "TRUE"),
        CLEAN.replace(",false", ""),
        CLEAN.replace("state,action,next_state", " State ,ACTION,Next State"),
        "".join(",".join(reversed(row)) + "\n" for row in ROWS),
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
        "Machine repair, draft 2;;;;;\n;;;;;\n" + EUROPEAN.replace("\nusé", "\n\n;;;;;\nusé"),
        "sep=;\n" + EUROPEAN,
        "".join(f",{line},note,\n" for line in CLEAN.splitlines()),
    ],
)
def test_the_same_mdp_however_it_was_saved(text):
    assert from_csv(text) == from_csv(CLEAN) == from_json(transitions())


def test_a_declared_charset_is_used_and_an_undeclared_one_is_named():
    assert from_csv(CLEAN, "cp1252") == from_csv(CLEAN, "utf-16") == from_csv(CLEAN)
    with pytest.raises(InvalidInputError, match="CSV UTF-8"):
        read_csv(CLEAN.encode("cp1252"))


@pytest.mark.parametrize(
    ("first", "last", "value"),
    [
        ("0,25", "1,200", 1.2),
        ("0,25", "1.200", 1200),
        ("0.25", "1.200", 1.2),
        ("1,200", "0.25", 0.25),
        ("2", "1/4", 0.25),
    ],
)
def test_the_end_of_a_long_column_is_read_like_its_start(first, last, value):
    text = "state;action;next_state;probability;reward\n" + f"a;b;a;1;{first}\n" * 2000 + f"a;b;a;1;{last}"
    assert read_csv(text.encode()).reward[-1] == value
    with pytest.raises(InvalidInputError, match="line 2003: the reward '1-2' is not a number"):
        read_csv(f"{text}\na;b;a;1;1-2".encode())


def test_whole_numbers_are_names_as_in_json():
    rows = [{"state": 1, "action": 0, "next_state": 1, "probability": 1, "reward": 2}]
    assert from_csv("state,action,next_state,probability,reward\n1,0,1,1,2") == from_json(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.25", "0.2"), "those of state 'ok' and action 'run' should sum to 1; got 0.95."),
        (CLEAN.replace("0.75", "1.25").replace("0.25", "-0.25"), "line 2: expected a probability from 0 to 1"),
        (
            "state;action;next_state;probability;reward\na;b;a;1;1.200",
            "line 2: the reward '1.200' could be 1.2 or 1200",
        ),
        ('state,action,next_state,probability,reward\na,b,a,1,"1,200"', "could be 1200 or 1.2"),
        (EUROPEAN.replace("0,25", "0.25"), "has a decimal comma, but '0.25' has a decimal point"),
        ("state;action;next_state;probability;reward\na;b;a;0.5;0,5", "has a decimal comma, but '0.5'"),
        (CLEAN.replace("0.75", "0,75"), "line 2: expected 6 cells; got 7"),
        ("state,action,next_state,probability,reward,\na,x,a,1,2,5", "line 2: expected 5 cells; got 6"),
        (CLEAN.replace("30", "$30"), "line 5: the reward '$30' is not a number"),
        (CLEAN.replace("30", "nan"), "is not a number"),
        (CLEAN.replace("30", "1e999"), "line 5: expected a reward"),
        (CLEAN.replace("-5", ""), "line 4: reward is empty"),
        (CLEAN.replace("true", "wahr"), "line 5: expected true or false as terminal; got 'wahr'"),
        (CLEAN.replace("repair,ok", "repair,okay"), "line 4: next_state 'okay' has no rows of its own"),
        (CLEAN.replace("usé,sell", "Usé,sell"), "'Usé' and 'usé' differ only in case"),
        (CLEAN.replace("terminal", "done"), "Did you mean 'terminal'?"),
        (CLEAN.replace("probability", "p"), "missing probability."),
        (CLEAN.replace("terminal", "reward"), "the column reward appears twice"),
        (CLEAN.splitlines()[0], "expected 1 to 5,000,000; got 0"),
        ("", "header:"),
    ],
)
def test_a_file_that_is_wrong_or_ambiguous_says_why(text, message):
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        from_csv(text)


@pytest.mark.parametrize(
    ("change", "fields", "message"),
    [
        ({"rewrd": 1}, {}, "transitions[1].rewrd: unknown field. Did you mean 'reward'?"),
        ({"state": 1.5}, {}, "transitions[1].state: expected a string or an integer; got 1.5."),
        ({"action": True}, {}, "transitions[1].action: expected a string or an integer"),
        ({"probability": "0.25"}, {}, "transitions[1].probability:"),
        ({"reward": float("nan")}, {}, "transitions[1]: expected a reward"),
        ({}, {"start": {"gone": 1}}, "start: expected a state that has actions; got 'gone'."),
        ({}, {"start": {"ok": 0.5}}, "start: the probabilities should sum to 1"),
        ({}, {"kind": "maze"}, "kind:"),
    ],
)
def test_a_wrong_document_says_why(change, fields, message):
    rows = transitions()
    rows[1] |= change
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        from_json(rows, **fields)
