"""What a message can ask for: a new conversation, an output, attachments."""

import io
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from standardwebhooks import Webhook

from tests.api.support import OVER_TCP, SECRET, SIGNING_KEY, Receiver
from tests.support.agent import files_under, until
from tests.support.samples import PDF, attached, png
from wrapper.base.wakeup import Wakeup
from wrapper.claude.input import image_check, keyboard
from wrapper.scripted.script import call, script
from wrapper.session.turns import output_schema

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def seen_by_model(agent):
    return json.dumps(agent.model.requests[-1]["messages"])


def test_a_fresh_turn_with_an_output_at_its_second_try(operated):
    operated.ask("remember the walrus")
    answers = {"text": '{"n": "one"}'}, {"text": f'Here:\n```json\n{{"n": 1, "key": "{SECRET}"}}\n```'}
    turn = operated.ask(script(*answers), fresh=True, outputSchema=SCHEMA)
    assert turn["output"] == {"n": 1, "key": "[REDACTED:DEPLOY_TOKEN]"}
    assert turn["text"] == script(*answers).replace(SECRET, "[REDACTED:DEPLOY_TOKEN]")
    assert turn["usage"]["output_tokens"] == 40 and len(operated.events(action="turn_start")) == 2
    assert operated.event(action="turn_end", turn_id=turn["turnId"])["output"] == turn["output"]
    seen = seen_by_model(operated)
    assert "walrus" not in seen and "at /n: the value is not of type" in seen and "required" in seen


def test_a_fresh_turn_that_is_cancelled_at_once_never_sends_its_prompt(operated):
    turn_id = operated.submit("about the narwhal", fresh=True)
    assert operated.api.delete(f"/v1/messages/{turn_id}?wait=40").json()["stopReason"] == "interrupted"
    assert operated.ask("next")["finalText"] == "You said: next" and "narwhal" not in seen_by_model(operated)


def test_three_wrong_answers_fail_the_turn(operated):
    turn = operated.ask(script(*[{"text": "{}"}] * 3, {"text": '{"n": 1}'}), outputSchema=SCHEMA)
    assert (turn["stopReason"], turn["output"], turn["finalText"]) == ("invalid_output", None, "{}")
    assert '"n" is a required property' in turn["error"] and turn["usage"]["output_tokens"] == 60


def test_a_wrong_schema_is_refused_with_the_place(operated):
    schema = {"properties": {"n": {"type": "int"}}}
    response = operated.api.post("/v1/messages", json={"text": "no", "outputSchema": schema})
    assert response.json()["error"].startswith("outputSchema: at /properties/n/type: ")


def test_a_schema_fetches_nothing(operated, tmp_path):
    (tmp_path / "local.json").write_text("{}")
    with Receiver() as server:
        for schema in (
            {"$ref": server.url},
            {"$schema": server.url},
            {"$ref": f"file://{tmp_path}/local.json"},
        ):
            response = operated.api.post("/v1/messages", json={"text": "no", "outputSchema": schema})
            assert response.status_code == 400 and response.json()["error"].startswith("outputSchema: ")
        assert not server.requests


def test_a_schema_cannot_hang(monkeypatch):
    monkeypatch.setattr(output_schema, "SECONDS", 1.5)
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    doubling = {"$defs": levels | {"d60": {"type": "null"}}, "$ref": "#/$defs/d0"}
    assert output_schema.examine(json.dumps(doubling), "1").is_hopeless


@pytest.mark.parametrize(
    "fields",
    [
        {"metadata": dict.fromkeys("abcdefghijklmnopq", "")},
        {"metadata": {"a": "x" * 513}},
        {"metadata": {"a": 1}},
        {"onApproval": "allow"},
        {"outputSchema": {"type": "strin"}},
        {"attachments": [attached(b"x", "text/plain")]},
        {"attachments": [{"mediaType": "image/png", "data": "not base64"}]},
        {"text": None, "command": "/cost", "outputSchema": {}},
    ],
)
def test_a_bad_field_is_refused(operated, fields):
    assert operated.api.post("/v1/messages", json={"text": "no"} | fields).status_code == 400


def test_only_attachments_may_make_a_body_large(operated):
    for text, data in (("x" * (3 << 20), b"x"), ("x", b"x" * (24 << 20))):
        response = operated.api.post("/v1/messages", json={"text": text, "attachments": [attached(data)]})
        assert response.status_code == 413


def test_images_and_a_pdf_reach_the_model(operated):
    files = [attached(png(4)), attached(PDF + b"%" * (2 << 20), "application/pdf"), attached(png(320))]
    text = script({"delay": 1, "text": "Seen."}) + "\n\tas it was"
    turn_id = operated.submit(text, fresh=True, attachments=files, onApproval="deny")
    said = until(lambda: [e for e in operated.events(stream_type="text") if ".pdf" in e["text"]])[0]["text"]
    path = re.search('@"(.*?)"', said)[1]
    operated.api.post("/v1/steer", json={"text": script(call("Read", file_path=path))})
    turn = operated.result(turn_id)
    assert (turn["state"], turn["denials"], turn["text"]) == ("complete", [], text) and said.startswith(text)
    seen = seen_by_model(operated)
    assert (seen.count('"type": "image"'), seen.count('"type": "document"')) == (2, 1)
    assert not files_under(operated.root, "2.pdf")


@pytest.mark.parametrize(
    "file", [attached(b"junk"), attached(png(50)[:300]), attached(PDF[:-9], "application/pdf")], ids=range(3)
)
def test_an_attachment_that_claude_does_not_take_fails_the_turn(operated, file):
    turn = operated.ask("about the okapi", attachments=[attached(png(4)), file])
    assert turn["stopReason"] == "blocked" and "does not take attachment 2" in turn["error"]
    assert operated.ask("next")["finalText"] == "You said: next" and "okapi" not in seen_by_model(operated)


@pytest.mark.parametrize("kind", image_check.FORMATS)
def test_an_image_is_sound_only_when_it_is_whole(kind):
    file = io.BytesIO()
    Image.open(io.BytesIO(png(50))).save(file, kind)
    whole = file.getvalue()
    assert not image_check.fault_in(whole) and not image_check.fault_in(whole + b"what a phone appends")
    for length in (0, 10, len(whole) // 2, len(whole) - 12):
        assert "damaged" in image_check.fault_in(whole[:length])


def test_images_stay_in_a_prompt_that_needs_a_second_enter(operated):
    """At the first, claude only strips the invisible characters."""
    turn = operated.ask("look\u200b here\u202e", fresh=True, attachments=[attached(png(4)), attached(png(5))])
    assert turn["state"] == "complete" and seen_by_model(operated).count('"type": "image"') == 2


@pytest.mark.anyio
async def test_an_image_whose_paste_is_dropped_is_pasted_again(monkeypatch):
    """The real claude drops one only rarely, and on a busy machine, so a test cannot stage that."""
    box, pastes, entered = [], [], []
    rule = "\u2500" * 20

    async def write(keys):
        if keys == keyboard.ENTER:
            entered.append(" ".join(box))
        elif pastes.append(keys) or len(pastes) != 2:
            box.append(f"[Image #{len(pastes)}]")

    async def replace_box(_, text):
        box[:] = [text]
        return ""

    monkeypatch.setattr(keyboard, "KEY_GAP_SECONDS", 0)
    monkeypatch.setattr(keyboard.Keyboard, "_replace_box", replace_box)
    screen = SimpleNamespace(text=lambda: f"{rule}\n{' '.join(box)}\n{rule}")
    keys = keyboard.Keyboard(SimpleNamespace(write=write, screen=screen), None, Wakeup(), lambda: "rest")
    images = [Path("1.png"), Path("2.png")]
    await keys.submit(
        "look",
        images=images,
        at_rest=True,
        may_dismiss=bool,
        is_attended=bool,
        entered=bool,
        received=lambda: True,
    )
    assert entered == ["look\n\n[Image #3] [Image #4] "]


def test_under_the_rationale_policy_with_an_approval_url(agent):
    code = "```sh\nrm -r CANARY\n```"
    with Receiver() as receiver:
        receiver.answer = lambda request: (204 if receiver.requests else 500, {}, b"")
        settings = {"CCW_STREAM_POLICY": "rationale", "CCW_APPROVAL_URL": receiver.url}
        agent.start(env=OVER_TCP | settings, claude=("--permission-mode", "manual"))
        answer = {"text": json.dumps({"n": 1, "patch": code})}
        agent.model.scripts = {
            "Do it": [call("Bash", command="python3 CANARY.py"), {"text": f"```json\n{answer['text']}\n```"}]
        }
        assert agent.ask("Do it", onApproval="deny")["denials"]
        turn_id = agent.submit(f"Do it\n\n{code}", outputSchema=SCHEMA, metadata={"job": "7", "how": code})
        refused, taken = receiver.first(2)
    request = Webhook(SIGNING_KEY).verify(taken.body, taken.headers)
    assert (request["session"], request["turn_id"], refused.body) == ("agent", turn_id, taken.body)
    with agent.tcp() as tcp:
        served = tcp.get("/v1/approvals").text
        decision = {"decision": "allow", "always": True, "input": {"command": "touch CANARY"}}
        served += tcp.post(f"/v1/approvals/{request['approval_id']}", json=decision).text
        turn = agent.result(turn_id)
        served += tcp.get("/v1/messages").text
    assert (turn["output"]["n"], turn["metadata"]["job"], turn["text"][:5]) == (1, "7", "Do it")
    assert (agent.work / "CANARY").exists() and agent.stop() == 0
    assert "CANARY" not in f"{served}{agent.lines}{taken.body}{agent.where.journal.read_bytes()}"
