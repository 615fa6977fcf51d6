"""Works out from the model's log alone which exchanges are a turn's, and how that turn must end.

A run is one agent's requests from where it sets to work until it rests. A turn holds its prompt's run, its
subagents until they first report, and the runs that answer those reports. Where two things happen at
nearly the same moment either order is right, so a turn has exchanges that it must hold and more that it may.
"""

from dataclasses import dataclass
from itertools import groupby

from tests.stories.teller import MAIN

FAILURES = ("api_error", "blocked")


@dataclass(frozen=True)
class Outcome:
    stop_reason: str
    text: str = ""  # of an answer

    def __str__(self):
        return f"{self.stop_reason} {self.text!r}" if self.text else self.stop_reason


@dataclass
class Claim:
    must: set
    may: set
    outcomes: list[Outcome]  # any of them is right


def main_runs(log):
    return [e.run for e in log if e.thread == MAIN and e is e.run[0]]


def news_of(run):
    return [news for exchange in run for news in exchange.news]


def is_scheduled(run):
    return any(news.kind == "schedule" for news in run[0].news)


def outcome_of(run):
    """None for a run that was broken off."""
    *earlier, last = run
    if last.ending in FAILURES:
        return Outcome(last.ending)
    if not (last.ending and last.sent.whole):
        return None
    text = _text_of(last)
    for exchange in reversed([e for e in earlier if e.sent.whole]):
        if exchange.sent.message["stop_reason"] not in ("max_tokens", "pause_turn"):
            break
        text = _text_of(exchange) + text
    return Outcome(last.ending, text)


def _text_of(exchange):
    """As `claude -p` joins blocks: directly, or with a blank line where a thought stands between them."""
    groups = groupby(exchange.sent.message["content"], key=lambda block: block["type"] == "text")
    *first, last = ["".join(block["text"] for block in blocks) for is_text, blocks in groups if is_text]
    return "\n\n".join([*map(str.rstrip, first), last])


class Causes:
    def __init__(self, show):
        self.log, self.calls, self.story = show.log, show.calls, show.story
        self.launcher = {name: exchange for exchange in self.log for name in exchange.step.launches}

    def is_report(self, news):
        return news.kind == "notification" and self.story.tasks[news.name].kind == "subagent"

    def first_report(self, subagent):
        """The exchange in which a subagent's parent first hears from it."""
        return next((e for e in self.log if any(news.name == subagent for news in e.news)), None)

    def set_to_work_at(self, report):
        """When a subagent was launched, or woke, for the work that it reports."""
        woken = [e.run[0] for e in self.log if report.nth > 1 and e.step.name == report.quotes]
        return (woken[0] if woken else self.launcher[report.name]).sent.asked_at

    def subagents_of(self, exchanges):
        names = [name for exchange in exchanges for name in exchange.step.launches]
        return [name for name in names if self.story.tasks[name].kind == "subagent"]

    def claim(self, prompt, turn_id, ended_at):
        mine = [call for call in self.calls if call.turn_id == turn_id]
        said = {call.name for call in mine if call.kind != "interrupt"}
        interrupt = min((call.at for call in mine if call.kind == "interrupt"), default=None)
        must = self._grow(said, lambda exchange: False)
        may = must | self._grow(said, lambda exchange: exchange.run[0].sent.asked_at < ended_at)
        if interrupt:  # until Escape lands, claude goes on with whatever comes
            may |= {e for e in self.log if interrupt < e.run[0].sent.asked_at < ended_at}

        runs = [run for run in main_runs(self.log) if run[-1] in must]
        failed = [run for run in runs if run[-1].ending in FAILURES]
        later = [run for run in main_runs(self.log) if run[-1] in may - must]
        later = [run for run in later if not runs or run[0].sent.asked_at > runs[-1][0].sent.asked_at]
        finals = runs[-1:] + later if self._is_finished(must, said) else []
        outcomes = [outcome for run in failed + finals if (outcome := outcome_of(run))]
        outcomes += [] if prompt.steps else [Outcome("blocked")]
        outcomes += [Outcome("interrupted")] if interrupt else []

        # A turn may end at its first failure, and what was under way then is no longer its own.
        if interrupt or failed or not prompt.steps:
            first = [run for run in runs if any(news.name == prompt.name for news in run[0].news)]
            failed_at = min([run[-1].sent.asked_at for run in failed] + [interrupt or ended_at])
            must = {e for e in must if e.thread == MAIN and prompt.steps and e.sent.asked_at <= failed_at}
            must.update(*first)
        return Claim(must, may, outcomes)

    def _is_finished(self, exchanges, said):
        heard = {news.name for exchange in exchanges for news in exchange.news}
        if any(news.kind == "reminder" for exchange in exchanges for news in exchange.news):
            heard.update(
                news.name for run in filter(is_scheduled, main_runs(self.log)) for news in news_of(run)
            )
        awaited = set() if self.story.setup.foreground else set(self.subagents_of(exchanges))
        if self.story.setup.once:
            tasks = [name for exchange in exchanges for name in exchange.step.launches]
            awaited.update(name for name in tasks if self.story.tasks[name].gate is None and self._ends(name))
        return said | awaited <= heard

    def _ends(self, task):
        """Whether it is sure to notify: a command may end before it is moved, or die with its subagent."""
        kind = self.story.tasks[task].kind
        return kind in ("shell", "monitor", "schedule") and self.launcher[task].thread == MAIN

    def _grow(self, said, is_doubtful):
        """All that follows from these prompts and steers. `is_doubtful` gives the benefit of a doubt."""
        held = set()
        while more := {e for e in self.log if e not in held and self._follows(e, held, said, is_doubtful(e))}:
            held |= more
        return held

    def _follows(self, exchange, held, said, doubtful):
        answered_at = max((e.sent.asked_at for e in held if e.thread == MAIN), default=0)
        if exchange.thread != MAIN:
            is_in_time = (exchange.sent.ended_at or answered_at) < answered_at
            is_awaited = self.story.setup.once or self._precedes_report(exchange)
            return self.launcher[exchange.thread] in held and (is_awaited or is_in_time or doubtful)

        run = exchange.run
        if prompts := [news.name for news in run[0].news if news.kind == "prompt"]:
            return prompts[-1] in said
        heard = news_of(run if doubtful else run[: run.index(exchange) + 1])
        if any(news.name in said for news in heard):
            return True
        if is_scheduled(run) and not self.story.setup.once:
            return False
        own = [news for news in heard if self.launcher.get(news.name) in held]
        if any(self.is_report(news) and (news.nth == 1 or doubtful) for news in own):
            return True
        # A shell holds no turn, but the answer to it is the turn's while something else keeps that open.
        is_in_time = self.story.setup.once or exchange.sent.asked_at < answered_at
        return is_in_time and any(doubtful or news in run[0].news for news in own)

    def _precedes_report(self, exchange):
        report = self.first_report(exchange.thread)
        if not report:
            return True
        quoted = next(news.quotes for news in report.news if news.name == exchange.thread)
        own = [e for e in self.log if e.thread == exchange.thread]
        reported = next((e for e in own if e.step.name == quoted), own[0])
        return exchange.run[0].sent.asked_at <= reported.sent.asked_at
