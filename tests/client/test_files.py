"""A file that goes with a prompt."""

import pytest

from wrapper.base.errors import SettingError
from wrapper.client import files
from wrapper.protocol.bodies import Attachment

KINDS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF89a",
    "image/webp": b"RIFF\n\0\0\0WEBP",
    "application/pdf": b"%PDF-",
}


@pytest.mark.parametrize("media_type", KINDS)
def test_the_content_decides_the_type_up_to_the_limit(tmp_path, monkeypatch, media_type):
    monkeypatch.setattr(files, "MAX_BYTES", len(KINDS[media_type]))
    (tmp_path / "a.txt").write_bytes(KINDS[media_type])
    assert files.read_attachment(tmp_path / "a.txt") == Attachment(media_type, KINDS[media_type])


@pytest.mark.parametrize(("data", "cause"), [(b"%PDF-1234", "is over"), (b" %PDF-", "is not a PNG")])
def test_another_file_is_refused(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(files, "MAX_BYTES", 8)
    (tmp_path / "a.pdf").write_bytes(data)
    with pytest.raises(SettingError, match=cause):
        files.read_attachment(tmp_path / "a.pdf")
