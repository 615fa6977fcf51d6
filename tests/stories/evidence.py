"""Lines up ccw's events with the model's log, for the judges."""

from datetime import datetime

from tests.stories.causes import Causes
from tests.stories.teller import REPLY_NAME
from wrapper.scripted.model import USAGE

NO_TOKENS = (0,) * len(USAGE)


def tokens(usage):
    return tuple(usage[kind] for kind in USAGE)


def time_of(event):
    return datetime.fromisoformat(event["time"]).timestamp()


class Evidence:
    def __init__(self, show):
        self.show, self.log, self.setup = show, show.log, show.story.setup
        self.causes = Causes(show)
        self.events = [event for event in show.events if event.get("turn_id") != show.clearing]
        self.ends = {e["turn_id"]: e for e in self.events if e["action"] == "turn_end"}
        self.asked = {call.turn_id: call for call in show.calls if call.kind == "prompt"}
        self.interrupted = {call.turn_id for call in show.calls if call.kind == "interrupt"}
        # Whether ccw may rightly have stopped claude in the middle of something.
        self.may_be_stopped = bool(self.interrupted) or any(
            e["state"] == "failed" for e in self.ends.values()
        )
        prompts = {prompt.name: prompt for prompt in show.story.prompts}
        self.claims = {
            turn_id: self.causes.claim(prompts[call.name], turn_id, time_of(self.ends[turn_id]))
            for turn_id, call in self.asked.items()
            if turn_id in self.ends
        }
        self.emitted = {exchange: self._events_of(exchange) for exchange in self.log}

    def name(self, turn_id):
        if turn_id in self.asked:
            return self.asked[turn_id].name
        return "an agent turn" if turn_id else "no turn"

    def is_whole(self, exchange):
        """Whether claude took the whole message. After Escape only its transcript can tell."""
        if self.may_be_stopped and not self.show.recorded.get(exchange.sent.message.get("id")):
            return False
        return exchange.sent.whole

    def is_kept_in_part(self, exchange):
        """Whether the stream was cut after a whole block, which claude then took for the message."""
        return exchange.sent.reply.cut is not None and self.show.recorded.get(exchange.sent.message.get("id"))

    def countings(self, exchange):
        """Each right way to count this message's tokens."""
        if not exchange.sent.message:
            return {NO_TOKENS}
        usage = exchange.sent.message["usage"]
        whole, opening = tokens(usage), tokens(usage | {"output_tokens": 1})
        if self.is_whole(exchange):
            return {whole}
        return {opening} if self.is_kept_in_part(exchange) else {NO_TOKENS, opening, whole}

    def _events_of(self, exchange):
        """The events that show this message: its blocks, its end, and the requests to approve its calls."""
        name = exchange.step.name
        calls = [block.get("id") for block in exchange.sent.message.get("content", [])]
        countings = self.countings(exchange) - {NO_TOKENS}

        def shows(event):
            match event.get("stream_type", event["action"]):
                case "approval_request":
                    return REPLY_NAME.findall(event["input"].get("file_path", ""))[-1:] == [name]
                case "text" | "thinking":
                    is_models = event.get("role", "assistant") == "assistant"
                    # With the space, since an interrupt can cut `s7-r23` down to `s7-r2`.
                    return is_models and event["text"].lstrip().startswith(f"{name} ")
                case "tool_use":
                    return event["tool_use_id"] in calls
                case "message_end":
                    return tokens(event["usage"]) in countings
            return False

        return list(filter(shows, self.events))
