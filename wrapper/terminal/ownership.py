"""Tells the agent's processes from those that a person started under the agent's tmux server.

A pane inherits the variables of whoever started the server, so those prove nothing. But tmux takes two from
the client: WINDOWID from the last one to make or attach to the session, and PATH from the one that asks for
the pane. The agent's have a mark in both.
"""

import contextlib

import psutil

from wrapper.terminal.marks import has_path_mark, window_mark


def without_a_persons(found: set[psutil.Process], run: str) -> set[psutil.Process]:
    """Leaves out a person's panes, all that they started, and the server that they need."""
    by_pid = {process.pid: process for process in found}
    spared: set[psutil.Process] = set()
    for process in found:
        with contextlib.suppress(psutil.Error, OSError):
            parent = by_pid.get(process.ppid())
            if parent and _is_pane(process, parent) and _is_a_persons_pane(process, run):
                spared.update([parent, process, *process.children(recursive=True)])
            elif not parent and _left_a_persons_pane(process, run):
                spared.update([process, *process.children(recursive=True)])
    return found - spared


def _is_pane(process: psutil.Process, parent: psutil.Process) -> bool:
    return parent.name().startswith("tmux") and process.terminal() is not None


def _is_a_persons_pane(pane: psutil.Process, run: str) -> bool:
    try:
        variables = pane.environ()
    except psutil.AccessDenied:  # such as sudo
        return True
    if "TMUX_PANE" not in variables:  # It has cleared its variables, as no person's shell does.
        return False
    return variables.get("WINDOWID") != window_mark(run) or not has_path_mark(variables, run)


def _left_a_persons_pane(orphan: psutil.Process, run: str) -> bool:
    """Its PATH says nothing, since the pane's login shell may have set another."""
    variables = orphan.environ()
    if "TMUX_PANE" not in variables or variables.get("WINDOWID") == window_mark(run):
        return False
    # Without the run's variable, it comes from a pane that the agent opened in a person's own server.
    return run in variables
