"""The model's side of a story. It replies to what is new in each request, and logs why it did."""

import os
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import msgspec

from tests.stories.story import Step, plain_answer
from wrapper.scripted.model import ScriptedModel, Sent
from wrapper.scripted.reply import CheckedReply
from wrapper.session.machine.steps import BACK_TO_THE_TURN

MAIN = "main"
_SAID = re.compile(r"(?:Job|Steer) (s\d+-([pwt])\d+)")
_SCHEDULED = re.compile(r"Wake (s\d+-t\d+)")
_NOTIFICATION = re.compile(r"<task-notification>\s*<task-id>.*?</task-notification>", re.DOTALL)
_SUMMARY = re.compile(r"<summary>.*?</summary>", re.DOTALL)
_TASK = re.compile(r"s\d+-t\d+")
REPLY_NAME = re.compile(r"s\d+-r\w+")


@dataclass(frozen=True)
class News:
    """Something that a request holds, and that no earlier one did."""

    kind: str  # prompt, steer, notification, schedule, or ccw's reminder of the prompt after one
    name: str  # a notification's is its task's
    nth: int = 1  # a task can notify more than once
    quotes: str = ""  # the reply that a subagent gives as its result


@dataclass(eq=False)
class Exchange:
    thread: str  # MAIN, or a subagent's name
    run: list["Exchange"] = field(repr=False)  # those from where this thread set to work until it rested
    news: list[News]
    step: Step
    sent: Sent

    @property
    def ending(self):
        # A request that asks for no stream cannot be cut.
        return "end_turn" if self.step.ending == "api_error" and self.sent.whole else self.step.ending

    def describe(self):
        about = {"thread": self.thread, "run": self.run[0].step.name, "reply": self.step.name}
        return about | {"news": self.news, "ending": self.ending, "sent": self.sent}


class Teller:
    """One telling of one story, in the folder where claude works."""

    def __init__(self, story, folder):
        self.story = story
        self.log = []
        self.last_prompt = ""
        self.interrupted = set()  # prompts, named by whoever interrupts: a request does not always show it
        self._prompts = {prompt.name: prompt for prompt in story.prompts}
        self._seen = set()
        self._counts = Counter()
        self._steps = {}  # what each thread has left to do
        self._lock = threading.Lock()
        self._gates = {}
        for name, task in story.tasks.items():
            if task.gate is not None:
                os.mkfifo(folder / f"{name}.gate")
                self._gates[name] = os.open(folder / f"{name}.gate", os.O_RDWR)

    def open_gates(self, up_to):
        for name, gate in self._gates.items():
            if self.story.tasks[name].gate <= up_to:
                os.write(gate, b"open\n")

    def close(self):
        while self._gates:
            os.close(self._gates.popitem()[1])

    def answer(self, request):
        text = "\n".join(_texts([m for m in request["messages"] if m["role"] != "assistant"]))
        # A fork's request holds its parent's history, so the last job in it is its own.
        thread = [MAIN, *(name for name, letter in _SAID.findall(text) if letter == "t")][-1]
        with self._lock:
            news = self._news_in(text)
            last = next((e for e in reversed(self.log) if e.thread == thread), None)
            run = [] if self._starts_a_run(thread, last, news) else last.run
            if not run:
                self._steps[thread] = list(self._plan(thread, last, news))
            if run and last.step.ending == "api_error" and last.sent.status == 400:
                step = last.step  # claude tries a refused request a few more times, with fewer features
            else:
                step = self._steps[thread].pop(0) if self._steps[thread] else self._unplanned(news)
            sent = Sent(msgspec.convert(step.reply, CheckedReply), time.time())
            run.append(Exchange(thread, run, news, step, sent))
            self.log.append(run[-1])
            return sent

    def _news_in(self, text):
        news = []
        for name, letter in _SAID.findall(text):
            if letter != "t" and self._is_new(name):
                news.append(News("prompt" if letter == "p" else "steer", name))
        for name in _SCHEDULED.findall(text):
            if self._is_new(name):
                news.append(News("schedule", name))
        if BACK_TO_THE_TURN in text and self._is_new(f"reminder {text.count(BACK_TO_THE_TURN)}"):
            news.append(News("reminder", self.last_prompt))
        for notification in filter(self._is_new, _NOTIFICATION.findall(text)):
            quotes = "".join(REPLY_NAME.findall(notification)[-1:])
            for name in dict.fromkeys(_TASK.findall("".join(_SUMMARY.findall(notification)))):
                self._counts[name] += 1
                news.append(News("notification", name, self._counts[name], quotes))
        return news

    def _is_new(self, text):
        is_new = text not in self._seen
        self._seen.add(text)
        return is_new

    def _starts_a_run(self, thread, last, news):
        if not last or not news:
            return not last
        was_interrupted = thread == MAIN and self.last_prompt in self.interrupted
        return (
            was_interrupted or not self._steps[thread] or any(n.kind in ("prompt", "schedule") for n in news)
        )

    def _plan(self, thread, last, news):
        if thread != MAIN and not last:
            return self.story.tasks[thread].steps
        for item in reversed(news):
            if item.kind == "prompt":
                self.last_prompt = item.name
                self.open_gates(list(self._prompts).index(item.name))
                return self._prompts[item.name].steps
        firsts = [n.name for n in news if n.kind in ("notification", "schedule") and n.nth == 1]
        tasks = [self.story.tasks[name] for name in firsts if self._parent_of(name) == thread]
        return next((task.reaction for task in tasks if task.reaction), [])

    def _parent_of(self, task):
        return next(e.thread for e in self.log if task in e.step.launches)

    def _unplanned(self, news):
        about = f"{news[-1].name.partition('-')[2]}n{news[-1].nth}" if news else f"x{len(self.log)}"
        return plain_answer(f"s{self.story.seed}-r{about}")


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts(value.get("text") or value.get("content"))


class StoryModel(ScriptedModel):
    teller: Teller

    def answer(self, request):
        return self.teller.answer(request)
