"""Names the hard situations that a story ran into. Timing decides that, so each run reports their counts."""

from tests.stories.causes import is_scheduled, main_runs
from tests.stories.teller import MAIN


def situations(show):
    tasks, runs = show.story.tasks, main_runs(show.log)
    launcher = {name: exchange for exchange in show.log for name in exchange.step.launches}
    prompted = [e.sent.asked_at for e in show.log if any(news.kind == "prompt" for news in e.news)]
    woken = [e for e in show.log if e.thread != MAIN and e is e.run[0] and e.news]
    ends = [event for event in show.events if event["action"] == "turn_end"]

    def notifications(exchange):
        return [news for news in exchange.news if news.kind == "notification"]

    def is_in_later_turn(exchange, task):
        return any(launcher[task].sent.asked_at < at <= exchange.sent.asked_at for at in prompted)

    found = {
        "notifications answered together": any(len(notifications(run[0])) > 1 for run in runs),
        "notification in mid-loop": any(notifications(e) for run in runs for e in run[1:]),
        "notification after a later prompt": any(
            is_in_later_turn(e, news.name) for run in runs for e in run for news in notifications(e)
        ),
        "schedule beside an open turn": any(
            event.get("turn_id") == "" and event.get("text", "").startswith("Wake ") for event in show.events
        ),
        "notification during a schedule": any(
            notifications(e) for run in runs if is_scheduled(run) for e in run
        ),
        "reminder": any(news.kind == "reminder" for e in show.log for news in e.news),
        "subagent woke": woken,
        "subagent woke after a later prompt": any(is_in_later_turn(e, e.thread) for e in woken),
        "nested subagent": any(e.thread != MAIN and launcher[e.thread].thread != MAIN for e in show.log),
        "steer": any(news.kind == "steer" for e in show.log for news in e.news),
        "approval": any(event["action"] == "approval_request" for event in show.events),
        "agent turn": any(end["origin"] == "agent" for end in ends),
    }
    endings = {end["stop_reason"] for end in ends} - {"end_turn", "command"}
    return (
        {name for name, is_there in found.items() if is_there} | endings | {tasks[t].kind for t in launcher}
    )
