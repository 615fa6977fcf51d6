import pytest

from wrapper.claude.launch.inherited_arguments import from_command_line, moved


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("claude --model opus deploy", "--model opus"),
        ("node cli.js deploy --restricted", "--restricted"),
        ("claude --strict-mcp-config deploy", "--strict-mcp-config"),
        ("claude --disallowedTools Bash Write --resume abc", "--disallowedTools Bash Write"),
        ("claude --add-dir=../lib deploy", "--add-dir=../lib"),
        ("claude --tools Read --unknown value -w name -c", "--tools Read"),
        ("claude --append-system-prompt -terse deploy", "--append-system-prompt -terse"),
        ("claude --tools Read -- --model", "--tools Read"),
    ],
)
def test_options_are_kept_and_never_a_prompt(words, kept):
    assert from_command_line(words.split()) == kept.split()


def test_a_path_is_given_whole_if_it_would_lead_elsewhere(tmp_path):
    for name in ("old/tracked", "old/ignored", "lib", "state/new/tracked", "state/lib"):
        (tmp_path / name).mkdir(parents=True)
    given = ["--add-dir", "tracked", "../lib", "--settings=ignored", "--model", "ignored", "-w", "name"]
    assert moved(given, tmp_path / "old", tmp_path / "state/new") == [
        *("--add-dir", "tracked", f"{tmp_path}/lib"),
        *(f"--settings={tmp_path}/old/ignored", "--model", "ignored"),
    ]


def test_inline_settings_stay_as_they_are(tmp_path):
    given = ["--settings", '{"env": {"A": "%s"}}' % ("long" * 2000)]
    assert moved(given, tmp_path, tmp_path / "new") == given
