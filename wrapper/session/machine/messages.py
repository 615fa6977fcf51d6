"""What goes into the machine, besides claude's own signals and records, and what comes out."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from wrapper.claude.signals import Asked, Hook, Status
from wrapper.protocol.events import BackgroundTask
from wrapper.protocol.states import Decider, Decision, Origin, StopReason
from wrapper.transcript.parse.facts import Fact, Ruling


class Linger(Struct, frozen=True):
    """How long a turn that ends the session waits for background work, once claude has nothing else to do."""

    needed: float  # a subagent's commands, and one that outran its timeout
    optional: float  # what the main agent chose to leave running, which may be a server


class Submit(Struct, frozen=True):
    turn_id: str
    text: str
    is_command: bool = False
    timeout: float | None = None
    lingers: Linger | None = None
    fresh: bool = False
    asks_nobody: bool = False  # its approvals are denied at once
    schema: str = ""  # as JSON
    verify: bool | None = None  # None runs the user's check only if the turn changes files
    images: tuple[Path, ...] = ()
    pdfs: tuple[Path, ...] = ()


class Steer(Struct, frozen=True):
    text: str
    id: str = ""


class CancelSteer(Struct, frozen=True):
    steer: Steer


class Interrupt(Struct, frozen=True):
    pass


class OverBudget(Struct, frozen=True):
    """The open turn has reached a cost cap."""


class Cancel(Struct, frozen=True):
    """Ends that turn, whether it is queued or running."""

    turn_id: str


class Request(Struct, frozen=True):
    approval_id: str
    asked: Asked


class Decide(Struct, frozen=True):
    """Also an effect, once the machine has accepted it."""

    approval_id: str
    decision: Decision
    by: Decider
    answer: bytes = b""  # for the hook
    message: str = ""
    caller: str = ""
    edited: dict[str, Any] | None = None  # the input that runs in place of the model's
    rule: str = ""
    is_saved: bool = False  # the rule, for the repository


class Entered(Struct, frozen=True):
    """Enter has been pressed on the prompt or the steer that was being typed."""


class NotTaken(Struct, frozen=True):
    """claude does not take one of the prompt's attachments, so the prompt was not entered."""

    why: str


class Validated(Struct, frozen=True):
    """The answer to `Validate`."""

    turn_id: str
    answer: str
    problem: str = ""
    output: Any = None
    is_hopeless: bool = False


class Verified(Struct, frozen=True):
    """The answer to `Verify`, once nothing of the check runs any more. Its texts are fit for the model."""

    turn_id: str
    passed: bool
    command: str = ""
    ending: str = ""  # in words that follow "the check"
    output: str = ""


class PersonTyped(Struct, frozen=True):
    enter: bool = True


class Attended(Struct, frozen=True):
    attended: bool


class DialogRead(Struct, frozen=True):
    """What a dialog showed before ccw closed it. For a command, that is its answer."""

    text: str = ""
    was_confirmation: bool = False


class DialogDrawn(Struct, frozen=True):
    """The screen has changed while a dialog is open."""


class Progress(Struct, frozen=True):
    """Something happened that shows the turn is alive, and changes nothing else."""


class CaughtUp(Struct, frozen=True):
    """The answer to `CatchUp`."""

    has_changed_files: bool | None = None  # None if no snapshot can tell


class Ready(Struct, frozen=True):
    pass


class Down(Struct, frozen=True):
    """claude has died, or is being stopped for good. Nothing more starts or ends until `Gone`."""

    for_good: bool


class Gone(Struct, frozen=True):
    """claude's processes are gone, and all that they wrote has been read."""

    # `quit` when claude was told to exit, and `blocked` when ccw ended it to refuse a command.
    cause: Literal["crashed", "shutdown", "quit", "blocked"]
    error: str = ""


class Inherited(Struct, frozen=True):
    """A turn that was open when an earlier ccw was killed."""

    turn_id: str


class ClearEachTurn(Struct, frozen=True):
    """From now on, a submitted turn starts only once it is `Cleared`."""


class Cleared(Struct, frozen=True):
    """The backup has this turn, so it cannot run a second time on another machine."""

    turn_id: str


class Tick(Struct, frozen=True):
    pass


FromCallers = Submit | Steer | CancelSteer | Interrupt | Cancel | OverBudget | Decide | PersonTyped | Attended
FromClaude = Hook | Request | Status | Fact | Ruling | Progress | DialogDrawn
FromEffects = Entered | NotTaken | DialogRead | CaughtUp | Validated | Verified
FromBackup = ClearEachTurn | Cleared
Input = FromCallers | FromClaude | FromEffects | FromBackup | Ready | Down | Gone | Inherited | Tick


class Begin(Struct, frozen=True):
    turn_id: str
    origin: Origin


class Type(Struct, frozen=True):
    text: str
    is_steer: bool = False
    images: tuple[Path, ...] = ()
    pdfs: tuple[Path, ...] = ()


class PressEscape(Struct, frozen=True):
    subagents: bool = False
    read_dialog: bool = False


class Approval(Struct, frozen=True):
    """A request that now waits for an answer."""

    id: str
    turn_id: str
    tool_use_id: str
    asked: Asked


class CatchUp(Struct, frozen=True):
    """Read the transcript to its end and the status once more, then answer with `CaughtUp`."""


class Validate(Struct, frozen=True):
    """Validate this answer, then answer with `Validated`."""

    turn_id: str
    schema: str
    answer: str


class Verify(Struct, frozen=True):
    """Run the user's check, then answer with `Verified`."""

    turn_id: str
    attempt: int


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
    output: Any = None


Effect = (
    Begin | Type | PressEscape | Approval | Decide | CatchUp | Validate | Verify | Restart | Stalled | End
)
