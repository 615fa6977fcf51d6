"""Every message's tokens count once. No two messages have the same usage, so a sum shows what is in it."""

from tests.stories.evidence import NO_TOKENS, tokens


def faults(evidence):
    for turn_id, end in evidence.ends.items():
        if not end.get("usage"):
            if evidence.setup.transcript:
                yield f"wrong usage: {evidence.name(turn_id)} has none"
        elif not _can_add_up(tokens(end["usage"]), _choices(evidence, turn_id)):
            yield f"wrong usage: {evidence.name(turn_id)} has {tokens(end['usage'])}"
    total = evidence.show.session_usage
    if total and not _can_add_up(tokens(total), map(evidence.countings, evidence.log)):
        yield f"wrong usage: the session has {tokens(total)}"


def _choices(evidence, turn_id):
    """For each message that can count in this turn, the ways in which it can."""
    owned = set().union(*(claim.must for claim in evidence.claims.values()))
    claim = evidence.claims.get(turn_id)
    for exchange, events in evidence.emitted.items():
        if counted := [e["turn_id"] for e in events if e.get("stream_type") == "message_end"]:
            is_sure = is_possible = counted[0] == turn_id
        elif claim:
            is_sure, is_possible = exchange in claim.must, exchange in claim.may
        else:
            is_sure, is_possible = False, exchange not in owned
        if is_possible:
            yield evidence.countings(exchange) | (set() if is_sure else {NO_TOKENS})


def _can_add_up(total, choices):
    """Whether one of each message's choices gives this total. Two halves keep the number of sums small."""
    choices = sorted(choices, key=len)
    others = _sums(choices[1::2])
    return any(tuple(t - n for t, n in zip(total, one, strict=True)) in others for one in _sums(choices[::2]))


def _sums(choices):
    sums = {NO_TOKENS}
    for options in choices:
        sums = {tuple(map(sum, zip(so_far, one, strict=True))) for so_far in sums for one in options}
    return sums
