import dataclasses
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from wrapper.cli.commands import export as export_module
from wrapper.rationale import parse_jsonl, redact_transcript
from wrapper.text.escaping import neutralise
from wrapper.transcript.parse import lines


def line(role, content, **fields):
    record = {"type": role, "sessionId": "s1", "timestamp": "t1", "message": {"content": content}, **fields}
    return json.dumps(record).encode() + b"\n"


def call(**tool_input):
    return {"type": "tool_use", "name": "T", "input": tool_input}


@pytest.fixture
def export(tmp_path):
    def run(data, *arguments, path="-", **environment):
        command = [sys.executable, "-m", "wrapper", "export", path, *arguments]
        return subprocess.run(command, input=data, capture_output=True, cwd=tmp_path, env=environment)

    return run


def test_text_and_json(export, tmp_path):
    (tmp_path / "made.py").touch()
    calls = [
        call(file_path=f"{tmp_path}/a.py"),
        call(command="touch made.py gone.py"),
        call(path="/else/b.py"),
    ]
    data = (
        line("user", "Why?", cwd=str(tmp_path))
        + line("assistant", "So:\n```\nx\n```")
        + line("assistant", calls)
    )
    (tmp_path / "t.jsonl").write_bytes(data)

    text = export(b"", path="t.jsonl")
    assert (
        text.stdout
        == b"## User\n\nWhy?\n\n## Assistant\n\nSo:\n[code redacted]\n\n## Paths\n\n- a.py\n- made.py\n"
    )
    assert text.stderr == b"Kept 2 of 3 records, dropped 1 (0 damaged); code blocks removed: 1.\n"
    assert json.loads(export(data, "--format", "json", "--repo-root", "/else").stdout) == {
        "session_id": "s1",
        "timestamp": "t1",
        "turns": [{"role": "user", "text": "Why?"}, {"role": "assistant", "text": "So:\n[code redacted]"}],
        "paths": ["b.py"],
        "stats": {
            "total_records": 3,
            "kept_turns": 2,
            "dropped_records": 1,
            "damaged_records": 0,
            "code_blocks_redacted": 1,
        },
    }


def test_a_session_that_ran_in_the_root_folder_names_no_absolute_path(export):
    result = json.loads(
        export(line("assistant", [call(path="/etc/hosts")], cwd="/"), "--format", "json").stdout
    )
    assert (result["turns"], result["paths"]) == ([], [])


def test_secrets_are_masked_even_where_the_fence_would_cut_or_join_them(export):
    cut, whole = "Zq81xw" + "```" + "Lm40pv9", "Hk29vb" + "Tt73nc5e"
    joined = f"{whole[:7]}<system-reminder>x</system-reminder>{whole[7:]}"
    data = line("user", f"Use {cut}") + line("user", joined) + line("assistant", [call(path=f"{whole}.txt")])
    result = json.loads(
        export(data, "--format", "json", "--secret-names", "ONE,TWO", ONE=cut, TWO=whole).stdout
    )
    assert [turn["text"] for turn in result["turns"]] == ["Use [REDACTED:ONE]", "[REDACTED:TWO]"]
    assert result["paths"] == ["[REDACTED:TWO].txt"]


def test_escape_sequences_never_reach_the_terminal(export):
    data = line("user", "a\x1b]0;title\x07\x9b2J\u202eé")
    assert export(data).stdout.decode() == "## User\n\na\\x1b]0;title\\x07\\x9b2J\\u202eé\n"
    assert export(data, "--format", "json").stdout.isascii()
    assert neutralise("a\tb\r\nc\rd\ud800👩‍💻") == "a\tb\nc\\rd\\ud800👩‍💻"


def test_damage_gives_the_same_result_as_the_library(export):
    good = line("user", "Hello.")
    data = b"".join(
        [
            b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n"),
            line("user", "lone \ud83d"),
            good.replace(b"Hello", b"bad \xff"),
            b"\0" * 50 + good,
            good[:60] + good,
            good.strip() + good,
            b'{"a":' * 100_000 + b"\n[1]\n\n",
            line("user", "Numbers.", big=10**30, odd=float("nan")),
            good.strip(),
        ]
    )
    result = json.loads(export(data, "--format", "json").stdout)
    expected = dataclasses.asdict(redact_transcript(parse_jsonl(data)))
    assert result == expected | {"paths": []}
    assert len(result["turns"]) == 9


def test_a_line_past_the_limit_is_counted_and_the_rest_is_read(monkeypatch, tmp_path):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 200)
    path = tmp_path / "long.jsonl"
    path.write_bytes(line("user", "long " * 100_000) + line("user", "Short."))
    monkeypatch.chdir(tmp_path)
    result = json.loads(CliRunner().invoke(export_module.export, [str(path), "--format", "json"]).stdout)
    assert (result["turns"], result["stats"]["damaged_records"]) == ([{"role": "user", "text": "Short."}], 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"a,b\n1,2\n", b"not a transcript"), (line("user", "Hi").decode().encode("utf-16"), b"UTF-16")],
)
def test_another_kind_of_file_gets_one_line_that_says_so(export, data, cause):
    result = export(data, "--format", "json")
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (1, b"", 1)
    assert cause in result.stderr
