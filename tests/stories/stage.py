"""Plays stories to the real claude under `ccw run`, as an orchestrator would, and keeps what happened."""

import json
import random
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.stories.alarm import Alarm
from tests.stories.story import Story
from tests.stories.teller import Exchange, Teller
from tests.support.agent import Agent

CLAUDE_FLAGS = ("--permission-mode", "manual", "--allowedTools", "Bash", "Agent", "Monitor")
STUCK_SECONDS = 40  # with no request and no event
WAKEUP_SECONDS = 120  # how much longer the shortest wake-up can take
# How long claude must have rested for a story to be over: when every task has notified, and when one has not.
REST_SECONDS, UNSURE_REST_SECONDS = 1.5, 5


class Stuck(Exception):
    pass


@dataclass
class Call:
    """A prompt, steer or interrupt that ccw accepted."""

    kind: str
    name: str
    turn_id: str
    at: float


@dataclass
class Performance:
    story: Story
    log: list[Exchange]
    calls: list[Call] = field(default_factory=list)
    events: list[dict] = field(default_factory=list)
    served: dict[str, dict] = field(default_factory=dict)  # each turn, as the API shows it
    # The messages in claude's transcripts, by id, and whether each has a stop reason there.
    recorded: dict[str, bool] = field(default_factory=dict)
    clearing: str = "none"  # the turn of the `/clear` that follows the story
    session_usage: dict | None = None  # what this story added to it
    exit_status: int | None = None  # of `--once`
    stuck: str = ""


def user_settings():
    script = shlex.quote(str(Path(__file__).with_name("hook.sh")))
    names = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SubagentStop")
    hooks = {name: [{"hooks": [{"type": "command", "command": f"sh {script} {name}"}]}] for name in names}
    return {"hooks": hooks, "prefersReducedMotion": True}  # the spinner is a tenth of claude's CPU time


def claude_variables(setup):
    return {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"} if setup.foreground else {}


class Stage:
    """One session. It plays one story after another, with `/clear` between them."""

    def __init__(self, root, model, setup):
        self.model = model
        self.agent = Agent(root, model)
        self._old_transcripts = set()
        self.agent.user_settings(user_settings())
        self.agent.env |= claude_variables(setup) | {"CCW_LOG_TRANSCRIPT": str(setup.transcript).lower()}

    def play(self, story):
        self.teller = self.model.teller = Teller(story, self.agent.work)
        self.show = Performance(story, self.teller.log)
        self._alarm = Alarm(story, self.agent.work)
        self._read = len(self.agent.lines)
        self._dice = random.Random(story.seed)
        self._due = []  # (time, act, prompt)
        self._prompts = {}  # by turn id
        try:
            self._play_once(story) if story.setup.once else self._play_through_api(story)
        except Stuck as stuck:
            self.show.stuck = str(stuck)
        finally:
            self.teller.close()
        self._read_transcripts()
        return self.show

    def _read_transcripts(self):
        for path in set(self.agent.transcripts()) - self._old_transcripts:
            for line in path.read_bytes().split(b"\n")[:-1]:
                if b'"type":"assistant"' in line and (message := json.loads(line).get("message")):
                    self.show.recorded[message.get("id")] = bool(message.get("stop_reason"))
                    self._old_transcripts.add(path)

    def _play_once(self, story):
        [prompt] = story.prompts
        began = time.time()
        self.agent.start("--once", "--prompt", prompt.text, claude=CLAUDE_FLAGS, ready=False)
        self._wait(lambda: self._events("turn_start"), "the turn to start")
        self.show.calls.append(Call("prompt", prompt.name, self._events("turn_start")[0]["turn_id"], began))
        self._wait(lambda: self.agent.process.poll() is not None, "ccw to exit")
        self.show.exit_status = self.agent.wait()
        self._take_events()

    def _play_through_api(self, story):
        if not self.agent.process:
            self.agent.start(claude=CLAUDE_FLAGS, ready=False)
            self._wait(lambda: any(e["state"] == "ready" for e in self._events("session_state")), "the boot")
        usage_before = self.agent.session()["usage"] or {}
        for prompt in story.prompts:
            if not prompt.queued:
                self._wait(self._prompts_have_ended, "a turn to end")
            moment = time.time() + prompt.pause
            self._wait(lambda moment=moment: time.time() >= moment, "the next prompt")
            turn_id = self._post("prompt", prompt.name, "/v1/messages", text=prompt.text, queue=True)
            self._prompts[turn_id] = prompt
        self._wait(self._prompts_have_ended, "a turn to end")
        self._due.clear()
        self.teller.open_gates(len(story.prompts))
        self._wait(self._is_over, "claude to rest, with no turn open")

        # What ccw still had to say about this story comes before the end of the next turn.
        self.show.clearing = clearing = self.agent.submit(command="/clear", queue=True)
        self._wait(lambda: self._events("turn_end", turn_id=clearing), "/clear")
        for end in self._events("turn_end"):
            self.show.served[end["turn_id"]] = self.agent.api.get(f"/v1/messages/{end['turn_id']}").json()
        if usage := self.agent.session()["usage"]:
            self.show.session_usage = {kind: n - usage_before.get(kind, 0) for kind, n in usage.items()}

    def _post(self, kind, name, path, **body):
        at = time.time()
        response = self.agent.api.post(path, json=body or None)
        if response.status_code == 409 and kind == "steer":  # the turn was quicker
            return ""
        if turn_id := response.raise_for_status().json()["turnId"]:
            self.show.calls.append(Call(kind, name, turn_id, at))
        return turn_id

    def _steer(self, prompt):
        name = prompt.name.replace("-p", "-w")
        self._post("steer", name, "/v1/steer", text=f"Steer {name}.")

    def _interrupt(self, prompt):
        if self._events("turn_end", turn_id=self._turn_of(prompt)):
            return
        self.teller.interrupted.add(prompt.name)
        turn_id = self._post("interrupt", prompt.name, "/v1/interrupt")
        if turn_id and turn_id != self._turn_of(prompt):  # the next turn had begun
            hit = self._prompts.get(turn_id)
            self.teller.interrupted.add(hit.name if hit else self.teller.last_prompt)

    def _turn_of(self, prompt):
        return next(turn_id for turn_id, other in self._prompts.items() if other is prompt)

    def _decide(self, request):
        decision = self._dice.choice(["allow", "allow", "deny"])
        self.agent.api.post(f"/v1/approvals/{request['approval_id']}", json={"decision": decision})

    def _events(self, action, **fields):
        return [e for e in self.show.events if e["action"] == action and e.items() >= fields.items()]

    def _take_events(self):
        lines = self.agent.lines[self._read :]
        self._read += len(lines)
        for event in (line for line in lines if "seq" in line):
            self.show.events.append(event)
            if event["action"] == "approval_request":
                self._decide(event)
            elif event["action"] == "turn_start" and (prompt := self._prompts.get(event["turn_id"])):
                acts = {"steer": self._steer, "interrupt": self._interrupt}
                self._due += [(time.time() + after, acts[kind], prompt) for kind, after in prompt.meddling]

    def _wait(self, condition, what):
        progress, since = None, 0
        story = self.show.story
        patience = STUCK_SECONDS + (WAKEUP_SECONDS if story.setup.once and story.has_schedule else 0)
        while True:
            self._alarm.ring_when_due()
            self._take_events()
            for due in [due for due in self._due if due[0] <= time.time()]:
                self._due.remove(due)
                due[1](due[2])
            if condition():
                return
            if progress != (progress := (len(self.show.events), len(self.teller.log))):
                since = time.monotonic()
            if time.monotonic() - since > patience:
                raise Stuck(f"nothing happened for {patience} s while waiting for {what}")
            time.sleep(0.04)

    def _prompts_have_ended(self):
        asked = [call.turn_id for call in self.show.calls if call.kind == "prompt"]
        return all(self._events("turn_end", turn_id=turn_id) for turn_id in asked)

    def _is_over(self):
        log = list(self.teller.log)
        has_fired = any(news.kind == "schedule" for exchange in log for news in exchange.news)
        if self._alarm.is_set and not has_fired:
            return False
        if len(self._events("turn_start")) > len(self._events("turn_end")):
            return False
        launched = {name for exchange in log for name in exchange.step.launches}
        notified = {news.name for exchange in log for news in exchange.news}
        is_sure = self.show.story.setup.foreground or launched <= notified
        long_ago = time.time() - (REST_SECONDS if is_sure else UNSURE_REST_SECONDS)
        return all((e.sent.ended_at or time.time()) < long_ago for e in log) and self._idle_since(long_ago)

    def _idle_since(self, moment):
        """By claude's own status file, which says `shell` or `busy` while any task runs."""
        try:
            files = (self.agent.home / ".claude/sessions").glob("*.json")
            status = max((json.loads(f.read_bytes()) for f in files), key=lambda s: s["statusUpdatedAt"])
        except (OSError, ValueError, KeyError):  # caught in the middle of a write
            return False
        return status["status"] == "idle" and status["statusUpdatedAt"] / 1000 < moment
