"""How `ccw cost` adds up and groups what was spent."""

import contextlib
import json

import pytest
from click.testing import CliRunner

from wrapper.cli.commands import cost
from wrapper.store.costs import Cost

NOON = "2026-03-04T12:00:00.000Z"
SPENT = {
    "b": [Cost(NOON, "big", 0.1, (1, 2, 3, 4, 5)), Cost(NOON, "", 0.2, (1, 20, 30, 40, 50))],
    "a": [Cost(NOON, "big", 1.0, (1, 1, 1, 1, 1), unknown_price=True)],
}


@pytest.fixture
def entries(monkeypatch, tmp_path):
    def entries(*arguments):
        said = []
        monkeypatch.setattr(cost, "histories", lambda *_: contextlib.nullcontext(([], SPENT)))
        monkeypatch.setattr(cost, "say", said.append)
        arguments = ["--json", "--state-dir", str(tmp_path), *arguments]
        CliRunner().invoke(cost.cost, arguments, catch_exceptions=False)
        return json.loads(said[0])

    return entries


def test_a_sessions_entry_has_its_sums(entries):
    usage = {"input_tokens": 22, "output_tokens": 33}
    usage |= {"cache_creation_input_tokens": 44, "cache_read_input_tokens": 55}
    assert entries()[1] == {"key": "b", "turns": 2, "costUsd": 0.3, "usage": usage}


def test_by_model_a_guess_marks_only_its_own_group(entries):
    groups = [
        (entry["key"], entry["costUsd"], entry.get("unknownPrice")) for entry in entries("--by", "model")
    ]
    assert groups == [("big", 1.1, True), ("unknown", 0.2, None)]
