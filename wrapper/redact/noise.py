"""How unlike writing a word is.

`looks.is_random` decides what to mask, so it errs towards words. This errs towards chance, and finds a drawn
stretch inside a longer word. A score is roughly the log of how much likelier chance is than a writer.
"""

from wrapper.redact.judge import RARE_PAIRS

_ODD_MARKS = "!#$%&?@^~+*"


def noise_of(word: str) -> int:
    """The highest sum of scores in any stretch of the word. A random character adds about 1.5."""
    word = word.strip("\"'`()*[],.;:")
    most = run = 0
    for before, left, right in zip(f" {word}", word, word[1:], strict=False):
        run = max(0, run + _score(before, left, right))
        most = max(most, run)
    return most


def _score(before: str, left: str, right: str) -> int:
    """For the step from `left` to `right`. Only a common pair of letters speaks for a writer."""
    if left.isalpha() and right.isalpha():
        if left.islower() and right.isupper():
            return 2
        pair = 3 if (left + right).lower() in RARE_PAIRS else 0 if right.isupper() else -1
        ends_capitals = before.isupper() and left.isupper() and right.islower()
        return pair + 2 * ends_capitals
    if left.isalnum() and right.isalnum():
        return 0 if left.isdigit() and right.isdigit() else 3
    is_odd = (right in _ODD_MARKS and left != right) or (left == ")" and right.isalnum())
    return 3 if is_odd else 0
