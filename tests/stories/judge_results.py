"""Each turn has the right state, stop reason and text, and none is invented or missing."""

from tests.stories.causes import Outcome, is_scheduled, main_runs, news_of, outcome_of
from tests.stories.evidence import time_of
from tests.stories.teller import MAIN


def faults(evidence):
    if len(evidence.claims) < len(evidence.show.story.prompts):
        yield f"no result: only {len(evidence.claims)} of the prompts have one"
    for turn_id in evidence.claims:
        yield from _prompted_turn(evidence, turn_id)
    yield from _agent_turns(evidence)
    yield from _other_views(evidence)


def _outcome(end):
    return Outcome(end["stop_reason"], end["final_text"] if end["state"] == "complete" else "")


def _matches(end, outcome):
    is_answer = outcome.stop_reason in ("end_turn", "pause_turn")
    return end["state"] == ("complete" if is_answer else "failed") and _outcome(end) == outcome


def _prompted_turn(evidence, turn_id):
    end, claim, name = evidence.ends[turn_id], evidence.claims[turn_id], evidence.name(turn_id)
    if not claim.outcomes:
        yield f"work cut short: {name} gave {_outcome(end)}, and its work never finished"
    elif not any(_matches(end, outcome) for outcome in claim.outcomes):
        same_ending = end["stop_reason"] in [outcome.stop_reason for outcome in claim.outcomes]
        right = " or ".join(map(str, dict.fromkeys(claim.outcomes)))
        yield f"wrong {'text' if same_ending else 'ending'}: {name} gave {_outcome(end)}, not {right}"
    # One request may have been on its way. A second shows that claude acted on the reply.
    if sum(e.sent.asked_at > time_of(end) for e in claim.must if e.thread == MAIN) > 1:
        yield f"ended early: claude went on with {name} after its end"
    if end["state"] == "complete" and not evidence.interrupted:
        story = evidence.show.story
        listed = [task["description"] for task in end["background_tasks"]]
        for task in (task for e in claim.must if e.thread == MAIN for task in e.step.launches):
            if story.tasks[task].gate == len(story.prompts) and task not in listed:
                yield f"task not listed: {task} was running when {name} ended"


def _agent_turns(evidence):
    owned = set().union(*(claim.must for claim in evidence.claims.values()))
    runs = [run for run in main_runs(evidence.log) if run[-1] not in owned and outcome_of(run)]
    for turn_id, end in evidence.ends.items():
        if turn_id in evidence.asked:
            continue
        is_interrupted = turn_id in evidence.interrupted
        # Failures are all alike, so one is matched with the latest that came before it.
        earlier = [run for run in reversed(runs) if run[-1].sent.asked_at < time_of(end) + 0.001]
        run = next((run for run in earlier if _matches(end, outcome_of(run))), None)
        if end["origin"] == "agent" and run:
            runs.remove(run)
            reports = map(evidence.causes.first_report, evidence.causes.subagents_of(run))
            is_early = any(r and r.run is not run and not is_scheduled(r.run) for r in reports)
            if is_early and end["state"] == "complete" and not is_interrupted:
                yield f"ended early: an agent turn ended with {run[-1].step.name}, before its subagent"
        elif not (is_interrupted and end["stop_reason"] == "interrupted"):
            yield f"invented turn: origin {end['origin']}, {_outcome(end)}, at seq {end['seq']}"
    for run in runs:
        if not _may_lack_a_turn(evidence, run):
            yield f"missing turn: none ended with {run[-1].step.name}, {outcome_of(run)}"


def _may_lack_a_turn(evidence, run):
    """Whether a caller's turn may have been in the way, or a subagent kept an agent turn open beyond it."""
    began = run[0].sent.asked_at
    callers = {call.turn_id for call in evidence.show.calls}
    if any(time_of(end) > began for turn_id, end in evidence.ends.items() if turn_id in callers):
        return True
    later = [other for other in main_runs(evidence.log) if other[0].sent.asked_at > began]
    reports = [news for other in later for news in news_of(other) if evidence.causes.is_report(news)]
    return any(evidence.causes.set_to_work_at(report) < later[0][0].sent.asked_at for report in reports)


def _other_views(evidence):
    for turn_id, end in evidence.ends.items():
        turn = evidence.show.served.get(turn_id)
        shown = turn and (turn["state"], turn["stopReason"], turn["finalText"], turn["usage"])
        if turn and shown != (end["state"], end["stop_reason"], end["final_text"], end.get("usage")):
            yield f"two results: the API and the stream differ on {evidence.name(turn_id)}"
        if evidence.setup.once and evidence.show.exit_status != (end["state"] == "failed"):
            yield f"wrong exit status: {evidence.show.exit_status}, for a turn that is {end['state']}"
