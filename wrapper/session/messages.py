"""What goes into the turn state machine, besides claude's own signals, and what comes out."""

from dataclasses import dataclass

from wrapper.claude.signals import Hook, Recorded, Status, Verdict
from wrapper.events import BackgroundTask


@dataclass(frozen=True)
class Submit:
    turn_id: str
    text: str
    is_command: bool = False
    timeout: float | None = None


@dataclass(frozen=True)
class Steer:
    text: str


@dataclass(frozen=True)
class Interrupt:
    pass


@dataclass(frozen=True)
class Entered:
    """Enter has been pressed on the prompt or the steer that was being typed."""


@dataclass(frozen=True)
class PersonEntered:
    pass


@dataclass(frozen=True)
class Attended:
    attended: bool


@dataclass(frozen=True)
class Progress:
    """Something happened that shows the turn is alive, and changes nothing else."""


@dataclass(frozen=True)
class Settled:
    """The answer to `Settle`."""

    ticket: int
    verdict: Verdict


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Down:
    """claude has died, or is being stopped for good. Nothing more starts or ends until `Buried`."""

    for_good: bool


@dataclass(frozen=True)
class Buried:
    """claude's processes are gone, and all that they wrote has been read."""

    stop_reason: str  # for the open turn; `quit` when claude was told to exit
    error: str = ""


@dataclass(frozen=True)
class Inherited:
    """A turn that was open when an earlier ccw was killed."""

    turn_id: str


@dataclass(frozen=True)
class Tick:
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


@dataclass(frozen=True)
class Begin:
    turn_id: str
    origin: str


@dataclass(frozen=True)
class Type:
    text: str
    is_steer: bool = False


@dataclass(frozen=True)
class PressEscape:
    subagents: bool = False
    read_screen: bool = False  # what a command's dialog shows is that command's answer


@dataclass(frozen=True)
class Settle:
    """Read the transcript to its end, then answer with `Settled`."""

    ticket: int
    needs_verdict: bool


@dataclass(frozen=True)
class Restart:
    why: str


@dataclass(frozen=True)
class Stalled:
    quiet_seconds: float


@dataclass(frozen=True)
class End:
    turn_id: str
    stop_reason: str
    final_text: str = ""
    error: str = ""  # empty when the turn is complete
    tasks: tuple[BackgroundTask, ...] = ()


Effect = Begin | Type | PressEscape | Settle | Restart | Stalled | End
