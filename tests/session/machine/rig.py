"""Drives the turn machine with a clock of its own."""

import itertools

from wrapper.claude import signals as sig
from wrapper.protocol.events import BackgroundTask
from wrapper.session.machine import messages as msg
from wrapper.session.machine.turn_machine import Machine
from wrapper.transcript.parse.facts import Fact

REST, BUSY, DIALOG = sig.Status("rest"), sig.Status("busy"), sig.Status("dialog")
SUBAGENT = (BackgroundTask("a", "subagent"),)


class Rig:
    """Plays the manager's part, and checks the machine's promises at every step."""

    def __init__(self, check_tries=0):
        new_id = map(str, itertools.count()).__next__
        self.machine = Machine(new_id, stall_seconds=300, approval_seconds=900, check_tries=check_tries)
        self.has_changed_files = None
        self.now = 100.0
        self.owed, self.ends, self.effects, self.checks = set(), [], [], []
        self.running, self.restart_wanted, self.reading = None, False, False
        self.send(REST, msg.Ready())

    def send(self, *messages, catch_up=True):
        for message in messages:
            self.now += 0.01
            if isinstance(message, msg.Submit):
                self.owed.add(message.turn_id)
            if isinstance(message, msg.Gone) and self.machine.phase != "up":
                self.restart_wanted = False
            self.reading &= not isinstance(message, msg.CaughtUp)
            for effect in self.machine.step(message, self.now):
                self._check(effect)
            assert self.machine.next_tick() > self.now, "a timer that is due would spin"
            if catch_up and self.reading:
                self.send(msg.CaughtUp(self.has_changed_files))
        return self

    def _check(self, effect):
        self.effects.append(effect)
        if isinstance(effect, msg.Begin):
            assert self.running is None, "turns overlap"
            assert (effect.turn_id in self.owed) == (effect.origin == "api")
            self.running = effect.turn_id
            self.owed.add(effect.turn_id)
        elif isinstance(effect, msg.End):
            self.owed.remove(effect.turn_id)  # fails on a second ending
            assert bool(effect.error) == (effect.stop_reason not in ("end_turn", "pause_turn", "command"))
            self.ends.append(effect)
            self.running = None if self.running == effect.turn_id else self.running
        elif isinstance(effect, msg.CatchUp):
            assert not self.reading
            self.reading = True
        elif isinstance(effect, msg.Restart):
            self.restart_wanted = True
        elif isinstance(effect, msg.Validate):
            self.checks.append(effect)

    def check_answers(self, problem):
        checks, self.checks = self.checks, []
        return self.send(*(msg.Validated(check.turn_id, check.answer, problem) for check in checks))

    def wait(self, seconds):
        end = self.now + seconds
        while (tick := self.machine.next_tick()) <= end:
            self.now = max(self.now, tick)
            self.send(msg.Tick())
        self.now = max(self.now, end)
        return self

    def play(self, story):
        for step in story:
            self.wait(step) if isinstance(step, int | float) else self.send(step)
        return self

    def deliver(self, **options):
        return self.send(msg.Submit("t", "words", **options), msg.Entered())

    def all(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def typed(self):
        return [order.text for order in self.all(msg.Type)]

    def results(self):
        return [(end.stop_reason, end.final_text) for end in self.ends]


def closed(prompt_id):
    return Fact("closed", prompt_id=prompt_id)


def stop(prompt_id, text, tasks=()):
    return sig.Stopped(prompt_id=prompt_id, text=text, tasks=tasks)
