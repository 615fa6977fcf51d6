"""What goes into the turn state machine, besides claude's own signals, and what comes out."""

from msgspec import Struct

from wrapper.claude.signals import Hook, Recorded, Status, Verdict
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import Origin, StopReason


class Submit(Struct, frozen=True):
    turn_id: str
    text: str
    is_command: bool = False
    timeout: float | None = None


class Steer(Struct, frozen=True):
    text: str


class Interrupt(Struct, frozen=True):
    pass


class Entered(Struct, frozen=True):
    """Enter has been pressed on the prompt or the steer that was being typed."""


class PersonEntered(Struct, frozen=True):
    pass


class Attended(Struct, frozen=True):
    attended: bool


class Progress(Struct, frozen=True):
    """Something happened that shows the turn is alive, and changes nothing else."""


class Settled(Struct, frozen=True):
    """The answer to `Settle`."""

    ticket: int
    verdict: Verdict


class Ready(Struct, frozen=True):
    pass


class Down(Struct, frozen=True):
    """claude has died, or is being stopped for good. Nothing more starts or ends until `Buried`."""

    for_good: bool


class Buried(Struct, frozen=True):
    """claude's processes are gone, and all that they wrote has been read."""

    stop_reason: str  # for the open turn; `quit` when claude was told to exit
    error: str = ""


class Inherited(Struct, frozen=True):
    """A turn that was open when an earlier ccw was killed."""

    turn_id: str


class Tick(Struct, frozen=True):
    pass


Input = (
    Hook
    | Status
    | Recorded
    | Submit
    | Steer
    | Interrupt
    | Entered
    | PersonEntered
    | Attended
    | Progress
    | Settled
    | Ready
    | Down
    | Buried
    | Inherited
    | Tick
)


class Begin(Struct, frozen=True):
    turn_id: str
    origin: Origin


class Type(Struct, frozen=True):
    text: str
    is_steer: bool = False


class PressEscape(Struct, frozen=True):
    subagents: bool = False
    read_screen: bool = False  # what a command's dialog shows is that command's answer


class Settle(Struct, frozen=True):
    """Read the transcript to its end, then answer with `Settled`."""

    ticket: int
    needs_verdict: bool


class Restart(Struct, frozen=True):
    why: str


class Stalled(Struct, frozen=True):
    quiet_seconds: float


class End(Struct, frozen=True):
    turn_id: str
    stop_reason: StopReason
    final_text: str = ""
    error: str = ""  # empty when the turn is complete
    tasks: tuple[BackgroundTask, ...] = ()


Effect = Begin | Type | PressEscape | Settle | Restart | Stalled | End
