"""The length of an event's `summary`."""

MAX_SUMMARY = 500


def cut_summary(masked: str) -> str:
    """Mask the text first, as half of a secret would not be recognised."""
    if len(masked) <= MAX_SUMMARY:
        return masked
    return masked[: MAX_SUMMARY - 1] + "…"
