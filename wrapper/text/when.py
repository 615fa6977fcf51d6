"""Reads a time as people type it, in their own time zone."""

import contextlib
import re
from datetime import datetime, time, timedelta

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = 86_400
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY, "months": 30 * DAY}
UNITS |= {"years": 365 * DAY, "secs": 1, "mins": 60, "hrs": 3600, "wks": 7 * DAY, "yrs": 365 * DAY}
DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
DAY_PARTS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 30)}  # in hours
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?|an? |last |past ) ?([a-z]+) ?")
_CLOCK = re.compile(r"(?:^| )(?:at )?(?:(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?([ap]m)?|(noon|midnight))$")


def read_when(text: str, now: datetime, *, end: bool = False) -> datetime:
    """`now` is local and naive. A day means its start, or with `end` its end. Raises ValueError."""
    words = " ".join(text.lower().replace(",", " ").split())
    if words == "now":
        return now.astimezone()
    if (seconds := _length(words.removesuffix(" ago").removeprefix("-"))) is not None:
        return now.astimezone() - timedelta(seconds=seconds)
    if day := _day(words, now):
        return (day + timedelta(days=end)).astimezone()
    which, _, part = words.rpartition(" ")
    if part in DAY_PARTS and (day := _day({"this": "today", "last": "yesterday"}.get(which, which), now)):
        return (day + timedelta(hours=DAY_PARTS[part][end])).astimezone()
    if (found := _CLOCK.search(words)) and any(found.groups()[1:]):
        hour = int(found[1] or 12 * (found[5] == "noon"))
        hour = hour % 12 + 12 * (found[4] == "pm") if found[4] and hour <= 12 else hour
        clock, rest = time(hour, int(found[2] or 0), int(found[3] or 0)), words[: found.start()]
        if day := _day(rest or ("today" if end or clock <= now.time() else "yesterday"), now):
            return datetime.combine(day, clock).astimezone()
    return datetime.fromisoformat(text.strip().upper()).astimezone()


def _length(words: str) -> float | None:
    """Such as `2h`, `1h30m`, `3 days` or `last week`."""
    words = re.sub(r"^(?:last|past) (?=\d)", "", words)
    if not words or _AMOUNT.sub("", words):
        return None
    total = 0.0
    for amount, unit in _AMOUNT.findall(words):
        if not (size := next((size for name, size in UNITS.items() if name.startswith(unit)), 0)):
            return None
        total += size * (float(amount) if amount[0].isdigit() else 1)
    return total


def _day(words: str, now: datetime) -> datetime | None:
    today = datetime.combine(now, time())
    named = {
        "today": 0,
        "yesterday": 1,
        "tomorrow": -1,
        "this week": now.weekday(),
        "this month": now.day - 1,
    }
    if words in named:
        return today - timedelta(days=named[words])
    name = words.removeprefix("last ")
    for number, weekday in enumerate(WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            return today - timedelta(days=(now.weekday() - number) % 7 or 7 * (name != words))
    words = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", words)
    for form in DATE_FORMATS if re.search("[-/ ]|^[0-9]{8}$", words) else ():
        with contextlib.suppress(ValueError):
            return datetime.strptime(words, form)
        for year in now.year, now.year - 1:  # with no year, the latest such day
            with contextlib.suppress(ValueError):
                if (day := datetime.strptime(f"{words} {year}", form)) <= today:
                    return day
    return None
