import io
import tarfile

import pytest
import zstandard

from wrapper.backup import archive
from wrapper.backup.archive import ArchiveMember, Manifest
from wrapper.base.errors import CcwError

MANIFEST = Manifest(conversation=None, permission_mode="plan", guards={"shield": "true"}, work=None)


def test_a_growing_file_is_packed_as_far_as_it_was_measured(tmp_path):
    content = archive.pack(MANIFEST, [ArchiveMember("a/b", io.BytesIO(b"so far, and more"), 6)])
    assert archive.unpack(content, tmp_path) == MANIFEST
    assert (tmp_path / "a/b").read_bytes() == b"so far"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../out", tarfile.REGTYPE),
        ("{}/out", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("a", tarfile.LNKTYPE),
    ],
)
def test_nothing_but_plain_files_inside_the_folder_is_unpacked(name, kind, tmp_path):
    info = tarfile.TarInfo(name.format(tmp_path))
    info.type, info.linkname = kind, str(tmp_path)
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        tar.addfile(info, io.BytesIO())
    (tmp_path / "in").mkdir()
    with pytest.raises(CcwError, match="no plain file inside"):
        archive.unpack(zstandard.compress(plain.getvalue()), tmp_path / "in")
    assert [path.name for path in tmp_path.rglob("*")] == ["in"]
