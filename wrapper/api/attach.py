"""claude's own screen and keyboard. It is unredacted, so only the Unix socket serves it."""

from starlette.routing import Route

from wrapper.session.manager import Session


def attach_routes(session: Session) -> list[Route]:
    return []
