"""claude's subagents, workflows, background shells and schedules, and whether the open turn started them.

A task is unfinished while it runs, and after that until its report has reached whoever started it.
"""

from msgspec import Struct

from wrapper.claude import signals as sig

# Past this many, the oldest finished task is forgotten.
MAX_TASKS = 1024


class Task(Struct):
    kind: sig.TaskKind
    own: bool
    running: bool = True
    reports_due: int = 1  # One for each time that it starts or wakes.
    parent: str = ""  # The subagent that started it, and that gets its report.
    has_ended: bool = False  # For good, whatever a late hook lists.
    may_have_unread: bool = False  # A subagent of its own reported during its last message.

    @property
    def is_agent(self) -> bool:
        return self.kind in ("subagent", "workflow")

    @property
    def is_needed(self) -> bool:
        """Whether an answer depends on this shell or schedule. Others were left running on purpose."""
        if self.is_agent:
            return False
        return self.kind in ("overrun", "wakeup") or bool(self.parent)

    @property
    def unfinished(self) -> bool:
        return self.running or self.reports_due > 0

    def finish(self) -> None:
        self.running = False
        self.reports_due = 0


class Tasks:
    """A subagent that has reported is remembered, since it can wake again."""

    def __init__(self) -> None:
        self._by_id: dict[str, Task] = {}

    def get(self, task_id: str) -> Task | None:
        return self._by_id.get(task_id)

    def unfinished(self) -> list[Task]:
        """Of the open turn's own."""
        return [task for task in self._by_id.values() if task.own and task.unfinished]

    def running_agents(self, *, own: bool) -> list[Task]:
        return [task for task in self._by_id.values() if task.own == own and task.is_agent and task.running]

    def is_running(self, task_id: str) -> bool:
        task = self.get(task_id)
        return task is not None and task.running

    def is_still_needed(self, task_id: str) -> bool:
        task = self.get(task_id)
        return task is not None and task.own and task.running and task.is_needed

    def note(self, hook: sig.Hook, own: bool, *, by_call: bool) -> None:
        """`own` says whether the open turn caused what the hook announces, and `by_call` that a tool did."""
        agent = self.get(hook.agent_id)
        match hook:
            case sig.SubagentStarted() if not agent:
                self._add(hook.agent_id, Task("subagent", own))
            case sig.SubagentStarted() if agent:
                self._agent_woke(hook.agent_id, own, by_call=by_call)
            case sig.ToolStarted() if agent:
                agent.running = True  # If it had stopped, one of the user's hooks has made it go on.
            case sig.SubagentStopped() | sig.ApiFailed() if agent:
                self._agent_stopped(hook.agent_id)
            case sig.ToolEnded(left_running=(task_id, kind)):
                task = self.get(task_id) or self._add(task_id, Task(kind, own))
                task.own = own
                task.parent = hook.agent_id
            case sig.ToolEnded():
                # A subagent that ran in the foreground has reported in the call's result.
                self._by_id.pop(hook.waited_for, None)
            case sig.Prompted():
                self._reported(hook)
            case sig.Stopped():
                self._compare_with_list(hook.running(), own)

    def shell_ended(self, task_id: str) -> None:
        """No hook announces the end of a subagent's shell, and there may be no later Stop to list it."""
        task = self.get(task_id)
        if task and task.parent and not task.is_agent:
            task.running = False
            task.has_ended = True

    def wakeup_fired(self, task_id: str | None) -> None:
        """If the API fails its prompt, no Stop lists it as gone. Without an id, it may have been any."""
        for known_id, task in self._by_id.items():
            if task.kind == "wakeup" and task_id in (None, known_id):
                task.finish()

    def begin_turn(self, *, adopts: bool) -> None:
        for task in self._by_id.values():
            task.own = adopts

    def end_turn(self) -> None:
        """None of the turn's agents is any longer thought to run, or to owe it a report."""
        for task in self._by_id.values():
            if task.own and task.is_agent:
                task.finish()
            task.own = False

    def _agent_woke(self, agent_id: str, own: bool, *, by_call: bool) -> None:
        agent = self._by_id[agent_id]
        children = self._children(agent_id)
        if by_call and not children and not agent.running:
            agent.own = own  # It was idle and has been given new work, which is the giver's.
        # One that paused for a shell has reported the pause, and will report again. One that paused for
        # a subagent has kept quiet, so the report that it owes is still the same one.
        waited_for_agent = any(child.is_agent for child in children) if children else agent.may_have_unread
        owes_same_report = agent.reports_due > 0 and waited_for_agent
        if not agent.running and not owes_same_report:
            agent.reports_due += 1
        agent.running = True
        self._collect_children(agent_id)

    def _agent_stopped(self, agent_id: str) -> None:
        agent = self._by_id[agent_id]
        children = self._children(agent_id)
        agent.running = False
        agent.may_have_unread = any(child.is_agent and not child.running for child in children)
        self._collect_children(agent_id)

    def _reported(self, hook: sig.Prompted) -> None:
        if hook.outcome == "running":
            return  # A monitor has said something, and goes on.
        for task_id, task in self._by_id.items():
            if hook.outcome == "failed":
                # The tasks of a subagent that has failed have nobody left to report to.
                if task_id in hook.notifies or task.parent in hook.notifies:
                    task.finish()
            elif task_id in hook.notifies:
                if task.kind == "subagent":  # It may have woken again since it sent this.
                    task.reports_due = max(task.reports_due - 1, 0)
                else:
                    task.finish()

    def _compare_with_list(self, listed: dict[str, sig.TaskKind], own: bool) -> None:
        """A Stop lists what runs. The list is older than the hook, so it can miss what has just started."""
        for task_id, kind in listed.items():
            if task_id not in self._by_id:
                self._add(task_id, Task(kind, own))
        for task_id, task in self._by_id.items():
            if not task.is_agent:
                task.running = task_id in listed and not task.has_ended
                if task.running:
                    task.reports_due = 1
            elif task_id not in listed and (task.own or task.kind == "workflow"):
                # Another turn's subagent is left alone: it may have woken after the list was made.
                task.running = False

    def _children(self, agent_id: str) -> list[Task]:
        return [task for task in self._by_id.values() if task.parent == agent_id and task.unfinished]

    def _collect_children(self, agent_id: str) -> None:
        """No hook fires when a subagent takes in the reports of its own tasks."""
        for task in self._children(agent_id):
            if not task.running:
                task.finish()

    def _add(self, task_id: str, task: Task) -> Task:
        if len(self._by_id) >= MAX_TASKS:
            finished = (known_id for known_id, known in self._by_id.items() if not known.unfinished)
            oldest = next(iter(self._by_id))
            del self._by_id[next(finished, oldest)]
        self._by_id[task_id] = task
        return task
