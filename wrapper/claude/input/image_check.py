"""A script that says what is wrong with the image on stdin, or nothing.

It runs in a process of its own, because a small file can decode to a gigabyte.
"""

import io
import sys

from PIL import Image

FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
MAX_PIXELS = 210_000_000


def fault_in(data: bytes) -> str:
    Image.MAX_IMAGE_PIXELS = None  # its own limit is below the size of some phones' photos
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                return f"it has more than {MAX_PIXELS:,} pixels"
            image.verify()  # a PNG's checksums and its end, which decoding does not read
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            image.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
            image.load()
    except Exception:  # the decoders raise many kinds
        return "it is damaged or incomplete, or is no image"
    return ""


if __name__ == "__main__":
    print(fault_in(sys.stdin.buffer.read()), end="")
