"""Why a call to a session failed. A turn that fails is no error: it is returned, with its reason."""

from wrapper.base.errors import CcwError, SettingError


class Unavailable(CcwError):
    """The session cannot answer now, and may later."""


class Gone(Unavailable):
    """Nothing listens, or the session hung up."""


class NothingListens(Gone):
    """The host is there, and refuses connections to the session's port."""


class Unresponsive(Unavailable):
    """The session is there, and does not answer."""


class Refused(CcwError):
    """The session answered with an error, which a repeat would get too."""

    status = 0


class BadRequest(Refused, SettingError):
    pass


class Unauthorized(Refused):
    pass


class NotFound(Refused):
    pass


class Conflict(Refused):
    """The queue is full, the request has been decided, or no turn is running."""


_REFUSALS = {
    400: BadRequest,
    401: Unauthorized,
    403: Unauthorized,
    404: NotFound,
    409: Conflict,
    413: BadRequest,
}
_PASSING = (408, 429, 502, 503, 504)  # a proxy in front of a session gives some of these


def error_for(status: int, message: str) -> CcwError:
    if status in _PASSING:
        return Unavailable(message)
    refused = _REFUSALS.get(status, Refused)(message)
    refused.status = status
    return refused
