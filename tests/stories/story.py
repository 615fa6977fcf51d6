"""Makes up a story from a seed: what a caller asks, and what the model does about it.

Every prompt, task and reply has a name such as `s7-p1`, `s7-t2` or `s7-r5`. The names travel in the
prompts, descriptions and texts, so anything that claude or ccw says can be traced back to its cause.
"""

import itertools
import random
from dataclasses import dataclass, field

from tests.stories.alarm import FAR_OFF
from wrapper.scripted.model import USAGE

STOP_HOOK_BLOCKS = 9  # claude overrides a Stop hook after this many


@dataclass(frozen=True)
class Setup:
    """What is fixed when a session starts. Stories with the same setup can share a session."""

    transcript: bool = True
    foreground: bool = False  # background tasks are off, which is the only way to a foreground subagent
    once: bool = False


@dataclass
class Step:
    """The reply to one request. Steps come in lists, of which only the last ends claude's work."""

    name: str
    reply: dict
    ending: str = ""  # end_turn, pause_turn, api_error or blocked
    launches: list[str] = field(default_factory=list)


@dataclass
class Task:
    kind: str  # shell, moved, monitor, subagent or schedule
    steps: list[Step] = field(default_factory=list)  # a subagent's own
    reaction: list[Step] = field(default_factory=list)  # its parent's, on hearing from it
    gate: int | None = None  # it runs until this prompt is heard; past the last, until all have ended


@dataclass
class Prompt:
    name: str
    text: str
    steps: list[Step]  # none, if a hook refuses the prompt
    queued: bool  # sent without waiting for the turn before it
    pause: float
    meddling: list[tuple[str, float]]  # a steer or an interrupt, and the seconds after the turn's start


@dataclass
class Story:
    seed: int
    setup: Setup
    prompts: list[Prompt] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    asks_approval: bool = False
    alarm_seconds: float = 0.0  # from when its schedule is set until that falls due

    @property
    def has_schedule(self):
        return any(task.kind == "schedule" for task in self.tasks.values())

    @property
    def suits_print_mode(self):
        is_plain = not (self.prompts[0].meddling or self.asks_approval or self.has_schedule)
        return len(self.prompts) == 1 and is_plain


def make_story(seed):
    return _Author(seed).story


def plain_answer(name):
    """For a request that the story did not plan, such as the one that a steer causes."""
    return _step(name, [{"text": f"{name} is noted."}], "end_turn")


def _step(name, blocks, ending="", launches=(), **fields):
    """The usage and timing follow from the name, so they are the same at every telling."""
    dice = random.Random(name)
    reply = {"blocks": blocks, "usage": {kind: dice.randrange(100, 9000) for kind in USAGE}}
    if dice.random() < 0.25:
        reply["delay"] = round(dice.uniform(0, 0.6), 2)
    if dice.random() < 0.35:
        reply["pace"] = round(len(str(blocks)) / dice.uniform(0.1, 1.2), 1)
    return Step(name, reply | fields, ending, list(launches))


def _tool(name, **arguments):
    return {"tool": {"name": name, "input": arguments}}


class _Author:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.numbers = itertools.count(1)
        setup = Setup(transcript=self.chance(0.8), foreground=self.chance(0.07), once=self.chance(0.08))
        self.story = Story(seed, setup)
        self.prompt_count = 1 if setup.once else self.pick({1: 3, 2: 6, 3: 1})
        self.tasks_left = self.pick({0: 1, 1: 1, 2: 4, 3: 4, 4: 2})
        scheduler = self.dice.randrange(self.prompt_count) if self.chance(0.3) else None
        for number in range(self.prompt_count):
            prompt = self.prompt()
            if number == scheduler and prompt.steps and not setup.foreground:
                prompt.steps.insert(0, self.scheduling())
            self.story.prompts.append(prompt)

    def chance(self, share):
        return self.dice.random() < share

    def pick(self, weights):
        return self.dice.choices(list(weights), list(weights.values()))[0]

    def seconds(self, most):
        return round(self.dice.uniform(0, most), 2)

    def name(self, letter):
        return f"s{self.story.seed}-{letter}{next(self.numbers)}"

    def prompt(self):
        name = self.name("p")
        hook = self.pick({"": 22, " (slow-prompt)": 2, " (refuse-prompt)": 1})
        steps = [] if "refuse" in hook else self.work(depth=0, rounds=self.pick({0: 1, 1: 6, 2: 3}))
        kinds = [] if self.story.setup.once else ["steer", "interrupt"]
        meddling = [(kind, self.seconds(0.9)) for kind in kinds if self.chance(0.1)]
        return Prompt(name, f"Job {name}.{hook}", steps, self.chance(0.4), self.seconds(0.5), meddling)

    def scheduling(self):
        """A round that schedules a prompt. It mostly starts a slow subagent too, so that the two overlap."""
        name = self.name("t")
        self.story.tasks[name] = Task("schedule", reaction=self.work(0, self.pick({0: 1, 1: 3})))
        self.story.alarm_seconds = self.seconds(2)
        prompt = f"Wake {name}."
        if not self.story.setup.once:
            call = _tool("CronCreate", cron=FAR_OFF, prompt=prompt, recurring=False, durable=True)
        elif self.chance(0.5):  # These two take up to two real minutes.
            call = _tool("CronCreate", cron="* * * * *", prompt=prompt, recurring=False)
        else:
            call = _tool("ScheduleWakeup", delaySeconds=60, reason="a story", prompt=prompt)
        blocks, launches = [call], [name]
        if self.chance(0.7):
            launches.append(self.name("t"))
            blocks.append(self.launch(launches[-1], "subagent", depth=0))
            nap = _step(self.name("r"), [_tool("Bash", command=f"sleep {2 + self.seconds(3):.2f}")])
            self.story.tasks[launches[-1]].steps.insert(0, nap)
        return _step(self.name("r"), blocks, launches=launches)

    def work(self, depth, rounds, may_delegate=True):
        """Rounds of tool calls, then an ending. The main agent is at depth 0."""
        steps = []
        for _ in range(rounds):
            steps += [*self.hiccup(), self.tool_round(depth, may_delegate)]
        steps += self.ending(depth)
        # The hardest stories are those in which tasks end while the main agent is still writing.
        if depth == 0 and self.story.tasks and self.chance(0.4):
            steps[-1].reply["pace"] = round(self.dice.uniform(14, 28), 1)
        return steps

    def hiccup(self):
        """At times, a failure that claude gets over by itself."""
        if not self.chance(0.08):
            return []
        name = self.name("r")
        lost = {"text": f"{name} is lost on the way."}
        call = _tool("Bash", command="true")
        return [
            self.dice.choice(
                [
                    _step(name, [], error=self.dice.choice([429, 500, 529])),
                    _step(name, [lost], cut=12),
                    _step(name, [lost], cut=12, error=529),
                    _step(name, [call, lost], cut=30),
                ]
            )
        ]

    def tool_round(self, depth, may_delegate):
        name = self.name("r")
        blocks = [{"thinking": f"{name} is a thought."}] if self.chance(0.2) else []
        blocks += [{"text": f"{name} comes first."}] if self.chance(0.3) else []
        launches = []
        for _ in range(self.pick({1: 3, 2: 3, 3: 1})):
            if self.tasks_left and self.chance(0.75) and (kinds := self.task_kinds(depth, may_delegate)):
                self.tasks_left -= 1
                launches.append(self.name("t"))
                blocks.append(self.launch(launches[-1], self.pick(kinds), depth))
            elif self.chance(0.15) and not self.story.setup.once:
                self.story.asks_approval = True
                blocks.append(_tool("Write", file_path=f"{name}-{len(blocks)}.txt", content="words"))
            else:
                blocks.append(_tool("Bash", command=self.pick({"true": 2, f"sleep {self.seconds(1)}": 1})))
        return _step(name, blocks, launches=launches)

    def task_kinds(self, depth, may_delegate):
        kinds = {"subagent": 6 if depth == 0 else 2} if may_delegate and depth < 2 else {}
        if not self.story.setup.foreground:
            kinds |= {"shell": 5} | ({"fork": 2, "monitor": 1, "moved": 0.7} if depth == 0 else {})
        return kinds

    def launch(self, name, kind, depth):
        task = self.story.tasks[name] = Task("subagent" if kind == "fork" else kind)
        if task.kind == "subagent":
            task.steps = self.work(depth + 1, self.pick({0: 2, 1: 5, 2: 1}), may_delegate=kind != "fork")
            fork = {"subagent_type": "fork"} if kind == "fork" else {}
            call = _tool("Agent", description=name, prompt=f"Job {name}.", **fork)
        else:
            call = self.command(name, task, depth)
        if self.chance(0.35) and not self.story.setup.foreground:
            task.reaction = self.work(depth, self.pick({0: 1, 1: 2}), may_delegate=depth == 0)
        return call

    def command(self, name, task, depth):
        command = f"sleep {self.seconds(1.2)}"
        if depth < 2 and not self.story.setup.once and self.chance(0.7 if depth else 0.3):
            task.gate = self.pick({self.prompt_count: 1, len(self.story.prompts) + 1: 3})
            command = f"head -n 1 {name}.gate; sleep {self.seconds(0.4)}"
        if task.kind == "monitor":
            ticks = f"sleep {self.seconds(0.6)}; echo one; {command}; echo two; sleep {self.seconds(0.6)}"
            return _tool("Monitor", description=name, command=ticks, timeout_ms=600_000, persistent=False)
        if task.kind == "moved":  # claude waits two seconds at least, and never moves a leading `sleep`
            return _tool("Bash", description=name, command=f"echo slow; sleep 2; {command}", timeout=1000)
        return _tool("Bash", description=name, command=command, run_in_background=True)

    def ending(self, depth):
        kinds = {"plain": 24, "max_tokens": 3, "slow hook": 2, "blocked once": 2, "error": 1.5, "cut": 1.5}
        if depth == 0:
            kinds |= {"pause_turn": 0.5, "never passes": 0.7, "halted": 0.7, "tool halted": 0.7}
        name = self.name("r")
        match self.pick(kinds):
            case "max_tokens":
                part = _step(name, [{"text": f"{name} is the first half, and "}], stop_reason="max_tokens")
                return [part, self.answer()]
            case "slow hook":
                return [self.words("(slow-stop)", "end_turn")]
            case "blocked once":
                return [self.words("(block-stop)"), self.answer()]
            case "never passes":
                blocked = [self.words("(block-stop)", delay=0, pace=None) for _ in range(STOP_HOOK_BLOCKS)]
                blocked[-1].ending = "blocked"
                return blocked
            case "halted":
                return [self.words("(halt-stop)", "blocked")]
            case "tool halted":
                hook = self.dice.choice(["halt-before", "halt-after"])
                return [_step(name, [_tool("Bash", command=f"echo '({hook})'")], "blocked")]
            case "pause_turn":
                return [self.words("", "pause_turn", stop_reason="pause_turn")]
            case "error":
                status = self.dice.choice([400, 500])
                return [_step(name, [], "api_error", error=status, headers={"x-should-retry": "false"})]
            case "cut":  # this fails the main agent, while a subagent is told to write it all again
                blocks = [{"text": f"{name} is whole."}, {"text": f" {name} is cut short."}]
                cut = _step(name, blocks, "" if depth else "api_error", cut=len(blocks[0]["text"]) + 4)
                return [cut, self.answer()] if depth else [cut]
        return [*self.hiccup(), self.answer()]

    def words(self, for_hook, ending="", **fields):
        name = self.name("r")
        return _step(name, [{"text": f"{name} ends here{for_hook}."}], ending, **fields)

    def answer(self):
        name = self.name("r")
        first, second = (
            {"text": f"{name} says: do not deploy."},
            {"text": f" {name} adds:\n\n- all else is fine"},
        )
        thought = {"thinking": f"{name} is a thought."}
        shapes = [[first], [thought, first], [first, second], [first, thought], [first, thought, second]]
        return _step(name, self.dice.choices(shapes, [6, 2, 2, 1, 1])[0], "end_turn")
