"""Compares all that ccw said about a story with what the model really sent. Each fault is `kind: detail`.

No check depends on how long something took, so a busy machine changes the story but not the verdict.
"""

from tests.stories import judge_events, judge_results, judge_usage
from tests.stories.evidence import Evidence


def judge(show):
    if show.stuck:
        return [f"stuck: {show.stuck}"]
    evidence = Evidence(show)
    return [fault for part in (judge_results, judge_events, judge_usage) for fault in part.faults(evidence)]
