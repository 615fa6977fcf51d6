"""claude's subagents, workflows and background shells, and whether the open turn started them."""

from msgspec import Struct

from wrapper.claude import signals as sig

MAX_TASKS = 1024


class Task(Struct):
    kind: sig.TaskKind
    own: bool
    running: bool = True
    reports_due: int = 1  # one for each time that it starts or wakes
    parent: str = ""  # the subagent that started it, and that gets its report
    has_ended: bool = False  # for good, whatever a late hook lists
    may_have_unread: bool = False  # the report of a subagent of its own, which came during its last message

    @property
    def is_agent(self) -> bool:
        return self.kind in ("subagent", "workflow")

    @property
    def is_needed(self) -> bool:
        """Whether an answer depends on this shell. Others were left running on purpose."""
        return not self.is_agent and (self.kind == "overrun" or bool(self.parent))

    @property
    def unfinished(self) -> bool:
        return self.running or self.reports_due > 0


class Tasks(dict[str, Task]):
    """By id. A subagent that has reported is remembered, since it can wake again."""

    def unfinished(self) -> list[Task]:
        """Of the open turn's own."""
        return [task for task in self.values() if task.own and task.unfinished]

    def running_agents(self, *, own: bool) -> list[Task]:
        return [task for task in self.values() if task.own == own and task.is_agent and task.running]

    def note(self, hook: sig.Hook, own: bool, *, by_call: bool) -> None:
        """`own` says whether the open turn caused what the hook announces, and `by_call` that a tool did."""
        agent = self.get(hook.agent_id)
        match hook:
            case sig.SubagentStarted() if not agent:
                self._add(hook.agent_id, Task("subagent", own))
            case sig.SubagentStarted() if agent:
                children = self._children(hook.agent_id)
                agent.own = own if by_call and not (children or agent.running) else agent.own
                # One that paused for a shell has said so. One that paused for a subagent has not.
                for_subagent = any(x.is_agent for x in children) if children else agent.may_have_unread
                kept_quiet = agent.reports_due and for_subagent
                agent.reports_due += not (agent.running or kept_quiet)
                agent.running = True
                self._collect_children(hook.agent_id)
            case sig.ToolStarted() if agent:
                agent.running = True  # a SubagentStop hook made it go on
            case sig.SubagentStopped() | sig.ApiFailed() if agent:
                agent.running = False
                agent.may_have_unread = any(
                    x.is_agent and not x.running for x in self._children(hook.agent_id)
                )
                self._collect_children(hook.agent_id)
            case sig.ToolEnded(left_running=(task_id, kind)):
                task = self.get(task_id) or self._add(task_id, Task(kind, own))
                task.own, task.parent = own, hook.agent_id
            case sig.ToolEnded() if hook.waited_for in self:
                del self[hook.waited_for]
            case sig.Prompted():
                for task in self.values():
                    if task.parent in hook.notifies and hook.outcome == "failed":
                        task.running, task.reports_due = False, 0
                for task in filter(None, map(self.get, hook.notifies)):
                    # A subagent may have woken again since it sent this.
                    if hook.outcome == "failed" or (hook.outcome == "completed" and task.kind != "subagent"):
                        task.running, task.reports_due = False, 0
                    elif hook.outcome == "completed":
                        task.reports_due = max(task.reports_due - 1, 0)
            case sig.Stopped():
                listed = hook.running()
                for task_id in listed.keys() - self.keys():
                    self._add(task_id, Task(listed[task_id], own))
                for task_id, task in self.items():
                    # The list is older than the hook. It can miss a task that has only just started.
                    if not task.is_agent:
                        task.running = task_id in listed and not task.has_ended
                        task.reports_due |= task.running
                    elif task.own or task.kind == "workflow":
                        task.running &= task_id in listed

    def shell_ended(self, task_id: str) -> None:
        """No hook announces the end of a subagent's shell, and there may be no later Stop to list it."""
        if (task := self.get(task_id)) and task.parent and not task.is_agent:
            task.running, task.has_ended = False, True

    def disown(self) -> None:
        """The turn has ended, so none of its agents is thought to run or to owe it a report."""
        for task in self.values():
            if task.own and task.is_agent:
                task.running, task.reports_due = False, 0
            task.own = False

    def _children(self, agent_id: str) -> list[Task]:
        return [task for task in self.values() if task.parent == agent_id and task.unfinished]

    def _collect_children(self, agent_id: str) -> None:
        """No hook fires when a subagent takes in the reports of its own tasks."""
        for task in self._children(agent_id):
            if not task.running:
                task.reports_due = 0

    def _add(self, task_id: str, task: Task) -> Task:
        if len(self) >= MAX_TASKS:
            del self[min(self, key=lambda other: self[other].unfinished)]
        self[task_id] = task
        return task
