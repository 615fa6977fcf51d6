"""What may leave of one block of text. The library, the export and the live stream all ask here."""

from wrapper.rationale.fences import CODE_REDACTION, redact_code_fences
from wrapper.rationale.markup import is_withheld, remove_elements
from wrapper.rationale.unfenced import remove_escaped, remove_unfenced

# A removal can bring pieces together that the next pass removes. Real text needs one or two.
_PASSES = range(5)


def prose(role: str, text: str) -> str:
    """The prose of a "user" or "assistant" text or thinking block; "" when nothing may leave. Idempotent.

    Mask secrets first: a removal can cut one into a piece that is no longer recognised.
    """
    if role not in ("user", "assistant"):
        return ""
    from_user = role == "user"
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    unchanged = None  # what the last steps have left as it was, and need not see again
    for _ in _PASSES:
        if from_user and is_withheld(text):
            return ""
        # Tags go first: what a harness injects may hold any number of fence markers.
        fenced, _count = redact_code_fences(remove_elements(text, from_user=from_user))
        cleaned = fenced if fenced == unchanged else remove_escaped(remove_unfenced(fenced)).strip()
        if cleaned == text:
            return text
        text, unchanged = cleaned, cleaned if cleaned == fenced else None
    return CODE_REDACTION
