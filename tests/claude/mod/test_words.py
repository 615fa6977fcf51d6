"""Live words, from the real claude to a reader."""

import json
import shutil
import threading

import pytest

from tests.redact.support import noise
from tests.support.agent import until
from tests.support.commands import Tmux
from wrapper.scripted.script import call, script

SECRET = "kq7Zr2mX9vB4nT6wY8cL"
SAID = f"First words. The token is {SECRET}, naïve 世界 and\n\nthe rest follows"


class Listener:
    """The events of `/v1/events`, in order, as they arrive."""

    def __init__(self, agent, query="?deltas=true"):
        self.frames = []
        self._response = agent.api.send(agent.api.build_request("GET", f"/v1/events{query}"), stream=True)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        fields = {}
        for line in self._response.iter_lines():
            if line:
                fields.update([line.split(": ", 1)])
            elif fields := {key: value for key, value in fields.items() if key}:
                self.frames.append(json.loads(fields["data"]) | {"frame": sorted(fields)})
                fields = {}

    def of(self, **fields):
        return [frame for frame in list(self.frames) if frame.items() >= fields.items()]

    def words(self, **fields):
        return "".join(delta["text"] for delta in self.of(action="delta", **fields))

    def ends(self, turn):
        until(lambda: self.of(action="turn_end", turn_id=turn["turnId"]), "the turn's end")


def test_deltas_join_to_the_masked_blocks_and_are_kept_nowhere(agent):
    agent.start(env={"DEPLOY_TOKEN": SECRET})
    live, plain = Listener(agent), Listener(agent, "")
    errand = script({"text": f"Errand {SECRET} done", "pace": 400})
    first = {"thinking": f"It is {SECRET}.", "text": SAID, "pace": 400}
    turn = agent.ask(script(first | call("Agent", description="d", prompt=errand), {"text": "Waiting"}))
    live.ends(turn), plain.ends(turn)

    said = {}
    for frame in live.of(turn_id=turn["turnId"]):
        key = frame.get("agent_id"), frame.get("stream_type")
        if frame["action"] == "delta":
            assert frame["frame"] == ["data", "event"] and "seq" not in frame
            said[key] = said.get(key, "") + frame["text"]
        elif key[1] == "thinking" or (key[1] == "text" and frame["role"] == "assistant"):
            assert said[key].startswith(frame["text"])  # all of a block's words come before it
            said[key] = said[key].removeprefix(frame["text"])
    assert len(said) == 3 and not any(said.values())
    assert len(live.of(action="delta")) > 4 and SECRET not in live.words()
    assert live.words().count("[REDACTED:DEPLOY_TOKEN]") == 3
    assert [frame for frame in live.frames if "seq" in frame] == plain.frames
    agent.stop()
    assert not [line for line in agent.lines + agent.journal() if line["action"] == "delta"]


@pytest.mark.slow
@pytest.mark.parametrize("opening", ["", "\n\n  "])
def test_on_a_slow_stream_a_value_whose_label_comes_later_waits_and_is_stored_masked(agent, opening):
    drawn, made_up, plain = noise(14), "Orchard77!gate", "violet copper meadow pepper"
    text = (
        f"{opening}First {plain}, then https://shop.test/in/{drawn} or {made_up}, or {plain} again.\n"
        f'Set password = "{plain}" and token={drawn} for 世界.\n\n'
    )
    # In a script of the model's own, the prompt does not give the labels away.
    agent.model.scripts = {
        "Go": [{"text": text, "pace": 250} | call("Bash", command=f"DB_PASSWORD='{made_up}'")]
    }
    live = Listener(agent.start())
    live.ends(agent.ask("Go"))
    blocks = [event["text"] for event in agent.events(stream_type="text", role="assistant")]
    # Plain words give no reason to wait, so the reader has seen them. What is stored hides them all the same.
    assert live.words().lstrip().startswith(f"First {plain}, then ")
    assert [value for value in (drawn, made_up) if value in live.words()] == []
    assert [value for value in (drawn, made_up, plain) if value in blocks[0]] == []


@pytest.mark.slow
@pytest.mark.parametrize("source", ["a result", "a subagent's prompt"])
def test_a_quick_model_cannot_repeat_a_secret_before_ccw_has_seen_its_label(agent, source):
    plain = "violet copper meadow pepper"
    (agent.work / "notes").write_text(label := f'password = "{plain}"\n')
    answer = {"text": f"It is {plain} there."}
    errand = [call("Agent", description="d", prompt=f"Errand: {label}")]
    steps = [call("Bash", command="cat notes"), answer] if source == "a result" else errand
    agent.model.scripts = {"Errand:": [answer], "Go": steps}
    live = Listener(agent.start())
    live.ends(agent.ask("Go"))
    author = until(lambda: live.of(text="It is [REDACTED:password] there.", role="assistant"))[0].get(
        "agent_id"
    )
    heard = [delta["text"] for delta in live.of(action="delta") if delta.get("agent_id") == author]
    assert "".join(heard) == "It is [REDACTED:password] there."


@pytest.mark.slow
def test_a_late_reader_gets_the_open_block_from_its_start(agent):
    turn_id = agent.start().submit(script({"text": "one two three " * 500, "pace": 60}))
    until(lambda: agent.model.sent and len(agent.model.sent[-1].text) > 20, "the first words")
    for _ in range(2):
        late = Listener(agent)
        until(lambda late=late: len(late.words(turn_id=turn_id)) > 20, "deltas")
        assert ("one two three " * 500).startswith(late.words())
    assert not agent.events(stream_type="text", role="assistant")


def test_the_start_of_a_secret_in_a_cut_stream_is_dropped(agent):
    live = Listener(agent.start(env={"DEPLOY_TOKEN": SECRET}))
    text = f"It is {SECRET} today"
    live.ends(agent.ask(script({"text": text, "pace": 200, "cut": 17, "retry": {"text": text, "pace": 200}})))
    assert SECRET[:4] not in live.words() and live.words().endswith("It is [REDACTED:DEPLOY_TOKEN] today")


@pytest.mark.slow
@pytest.mark.parametrize("env", [{"CCW_STREAM_POLICY": "rationale"}, {"CCW_LOG_TRANSCRIPT": "false"}])
def test_there_are_none_where_the_transcript_may_not_leave(agent, env):
    live = Listener(agent.start(env=env))
    turn = agent.ask(script({"text": SAID, "pace": 1000}))
    live.ends(turn)
    assert turn["costUsd"] > 0 and not live.of(action="delta")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
@pytest.mark.parametrize("command", ["send", "watch"])
def test_a_terminal_shows_words_as_they_come_and_then_the_block_once(agent, command):
    agent.model.scripts = {"Go": [{"text": "Opening words" + " and more" * 25 + " closing.", "pace": 100}]}
    agent.start()
    tmux = Tmux(agent)
    try:
        tmux.run(command, "agent", *["Go"] * (command == "send"))
        if command == "watch":
            tmux.shows("ready")
            agent.submit("Go")
        assert "closing." not in tmux.shows("Opening words")
        assert tmux.shows("exit=0" if command == "send" else "done in").count("Opening words") == 1
    finally:
        tmux.close()
