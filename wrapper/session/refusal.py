"""Why a session turns a request down. The API gives each its status."""


class Refusal(Exception):
    pass


class BadInput(Refusal):
    pass


class Unknown(Refusal):
    pass


class Conflict(Refusal):
    pass


class NotReady(Refusal):
    pass
