"""What ccw makes of the mod's reports: charges, blocks of words, and the shield's changes."""

import json
import threading
from unittest.mock import Mock

import anyio
import pytest

from wrapper.claude.mod import install, reports, rows, shielding
from wrapper.claude.mod.ledger import Charge, CostLedger
from wrapper.claude.mod.words import Blocks
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.terminal.scratch import Scratch

SECRET = "zq8Xw7Lm2Pv9Kd4Rt6"
AWKWARD = "zq8Xw7$(Lm2 Pv9Kd4Rt6"


def report(kind, **fields):
    return reports.parse(json.dumps({"kind": kind, **fields}).encode())


def reading(number, usd, unknown=False, **fields):
    usual = {"conversation": "c", "startedAt": 1, "model": "main[1m]", "context": {}, "agents": []}
    cost = {"usd": usd, "hasUnknownPrice": unknown}
    return report("watch", reading=usual | {"number": number, "cost": cost} | fields).reading


def subagent(usd, unknown=False, model="small"):
    return [{"id": "a", "model": model, "cost": {"usd": usd, "hasUnknownPrice": unknown}}]


def charges(*readings):
    ledger = CostLedger()
    return [charge for each in readings for charge in ledger.take(each)]


def test_only_growth_is_charged():
    assert charges(reading(1, 5), reading(2, 7), reading(3, 7), reading(4, 8)) == [
        Charge(2, "main"),
        Charge(1, "main"),
    ]


def test_a_reading_that_was_overtaken_is_passed_over():
    assert charges(reading(1, 0), reading(3, 2), reading(2, 1), reading(4, 3)) == [
        Charge(2, "main"),
        Charge(1, "main"),
    ]


def test_a_larger_total_counts_whatever_its_number():
    assert charges(reading(9, 0), reading(1, 2)) == [Charge(2, "main")]


@pytest.mark.parametrize("other", [{"conversation": "d"}, {"startedAt": 2}])
def test_another_conversations_total_is_only_a_new_start(other):
    assert charges(reading(1, 1), reading(2, 50, **other), reading(3, 51, **other)) == [Charge(1, "main")]


def test_after_a_reload_the_numbers_begin_again():
    ledger = CostLedger()
    ledger.take(reading(9, 5))
    ledger.restart_numbering()
    ledger.take(reading(1, 0, conversation="d"))
    assert ledger.last.conversation == "d"


def test_a_subagent_gets_its_share_and_never_more_than_the_total_grew():
    found = charges(
        reading(1, 1, agents=subagent(1)),
        reading(2, 4, agents=subagent(3)),
        reading(3, 5, agents=subagent(9, model="")),
    )
    assert found == [Charge(2, "small", "a"), Charge(1, "main"), Charge(1, "main", "a")]


def test_a_guessed_price_stays_with_its_model():
    found = charges(
        reading(1, 0),
        reading(2, 1, True),
        reading(3, 2, True, model="known"),
        reading(4, 3, True, model="odd", isModelUnknown=True),
    )
    assert [(charge.model, charge.unknown_price) for charge in found] == [
        ("main", True),
        ("known", False),
        ("odd", True),
    ]


def test_a_subagents_guessed_price_is_not_the_main_models():
    found = charges(reading(1, 0), reading(2, 3, True, agents=subagent(1, True)))
    assert found == [Charge(1, "small", "a", True), Charge(2, "main")]


@pytest.mark.parametrize(
    ("path", "is_free"), [("count_tokens", True), ("count-tokens", True), ("messages", False)]
)
def test_counting_tokens_is_free(path, is_free):
    assert reports.Request(reading(1, 0), url=f"https://a.example/{path}").is_free is is_free


@pytest.mark.parametrize(("source", "by"), [("user_temporary", "terminal"), ("hook", "hook")])
def test_a_consent_says_whose_it_is(source, by):
    assert report("allowed", call="u", source=source).by == by


def test_rows_give_the_events_of_their_blocks():
    content = [
        {"type": "text", "text": "Hi"},
        {"type": "tool_use", "id": "u", "name": "Bash", "input": {}},
        {"type": "new"},
    ]
    events = rows.events_of(
        report("rows", agentId="a", step="s", rows=[{"uuid": "r", "time": "T", "content": content}])
    )
    assert [(e.stream_type, e.transcript_uuid, e.ts, e.agent_id) for e in events] == [
        ("text", "r", "T", "a"),
        ("tool_use", "r", "T", "a"),
    ]


def relayed(*pieces, end=None):
    """What the deltas are told for pieces of (step, index, position)."""
    deltas = Mock()
    blocks = Blocks(deltas, lambda _: "turn")
    for step, index, position in pieces:
        piece = {"kind": "text", "index": index, "position": position, "text": "x"}
        blocks.take(report("words", step=step, pieces=[piece]))
    if end:
        blocks.end(reports.Response(reading=reading(1, 0), step=end[0], whole=end[1]))
    return " ".join(name for name, _, _ in deltas.mock_calls)


@pytest.mark.parametrize(
    ("second", "told"),
    [
        (("s", 1, 6), "write"),
        (("s", 1, 7), "write"),
        (("s", 1, 8), "start_over begin write"),
        (("s", 0, 6), "start_over begin write"),
        (("s", 2, 9), "finish begin write"),
        (("next", 2, 1), "begin write"),
    ],
)
def test_a_piece_continues_its_block_begins_the_next_or_retries(second, told):
    assert relayed(("s", 1, 5), second) == f"abandon_all begin write {told}"


@pytest.mark.parametrize(
    ("end", "is_finished"), [(("s", True), True), (("s", False), False), (("old", True), False)]
)
def test_only_a_whole_response_finishes_its_last_block(end, is_finished):
    assert relayed(("s", 0, 1), end=end).endswith("finish") is is_finished


def test_a_block_has_its_agent_kind_and_turn():
    deltas = Mock()
    piece = {"kind": "thinking", "index": 0, "position": 1, "text": "x"}
    Blocks(deltas, {"a": "turn"}.get).take(report("words", agentId="a", step="s", pieces=[piece]))
    [envelope] = deltas.begin.call_args.args
    assert (envelope.turn_id, envelope.agent_id, envelope.stream_type) == ("turn", "a", "thinking")
    deltas.write.assert_called_once_with("a", "x")


@pytest.fixture
def shield(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    monkeypatch.setenv("DB_PASSWORD", AWKWARD)
    return Renderer(Settings(), tmp_path).shield(b"key")


def revealed(shield, tool, **tool_input):
    return anyio.run(shielding.reveal, shield, reports.Reveal({"tool": tool, **tool_input}))


def test_each_string_with_a_secret_is_replaced_by_its_path(shield):
    verdict = anyio.run(
        shielding.hide, shield, reports.Hide({"a": [1, {"b": f"use {SECRET}"}], "c": "plain"})
    )
    assert verdict.changes == [(("a", 1, "b"), f"use {shield.hide(SECRET)}")]
    assert shielding.secrets_in(shield, {"a": [SECRET, SECRET], "b": AWKWARD}) == [
        "DB_PASSWORD",
        "DEPLOY_TOKEN",
    ]


def test_a_large_file_that_a_short_call_writes_over_is_searched_off_the_loop(shield, tmp_path, searches):
    file = tmp_path / "large"
    file.write_text("a line\n" * 10_000 + SECRET)
    assert revealed(shield, "Write", file_path=str(file), content="REDACTED").refusal
    assert searches and threading.main_thread() not in searches


@pytest.mark.parametrize(
    "tool", ["Bash", "PowerShell", "Monitor", "Edit", "Write", "Read", "Grep", "Glob", "mcp__s__t"]
)
def test_a_tool_that_acts_gets_the_value_back(shield, tool):
    assert revealed(shield, tool, text=shield.hide(SECRET)).changes == [(("text",), SECRET)]


@pytest.mark.parametrize(
    ("tool", "field"), [("Agent", "prompt"), ("WebFetch", "url"), ("Bash", "description")]
)
def test_what_a_model_or_a_person_reads_keeps_the_placeholder(shield, tool, field):
    assert revealed(shield, tool, **{field: shield.hide(SECRET)}) == reports.Verdict()


def test_a_value_that_a_shell_would_read_as_code_goes_only_into_files(shield):
    assert "did not run this call" in revealed(shield, "Bash", command=shield.hide(AWKWARD)).refusal
    assert revealed(shield, "Write", content=shield.hide(AWKWARD)).changes == [(("content",), AWKWARD)]


def test_a_mask_is_never_written_over_a_secret(shield, put):
    file = put(".env", f"DEPLOY_TOKEN={SECRET}")
    assert revealed(shield, "Write", file_path=str(file), content="DEPLOY_TOKEN=<redacted>").refusal
    assert revealed(shield, "Edit", old_string=shield.hide(SECRET), new_string="<redacted>").refusal
    assert not revealed(shield, "Edit", old_string="plain", new_string="<redacted>").refusal


@pytest.mark.parametrize(
    ("release", "shielded", "is_too_old"),
    [("2.1.325", False, True), ("2.1.326", False, False), ("2.1.332", True, True), ("2.1.333", True, False)],
)
def test_the_shield_needs_a_later_release_than_the_mod(release, shielded, is_too_old):
    assert bool(install.too_old(release, shield=shielded)) is is_too_old


@pytest.mark.parametrize(("scope", "forbids"), [("managed", True), ("server", True), ("project", False)])
def test_only_a_policy_can_forbid_the_mod(settings_of, scope, forbids):
    assert (
        bool(install.obstacle(Settings(), settings_of(**{scope: {"disableSideloadFlags": True}}))) is forbids
    )


def test_plugin_folders_are_watched_only_for_the_users_own(settings_of):
    assert install.variables([], settings_of()) == {"CLAUDE_CODE_PLUGIN_DIR_WATCH": "0"}
    assert install.variables(["--plugin-dir", "x"], settings_of()) == {}
    assert install.variables([], settings_of({"CLAUDE_CODE_PLUGIN_DIRS": "x"})) == {}


def test_the_mod_is_told_where_to_report_and_what_to_enforce(tmp_path):
    files = Scratch(str(tmp_path))
    assert install.install(files, Settings(max_cost_usd=1), 7, "s") == [
        "--plugin-dir",
        str(files.path / "mod"),
    ]
    assert (files.path / "mod/hooks/config.js").read_text().replace("export const ", "").splitlines() == [
        'address = "http://127.0.0.1:7/ccw-mod";',
        'secret = "s";',
        "shield = false;",
        "enforcing = true;",
    ]
