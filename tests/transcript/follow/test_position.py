"""Which stored positions a file may go on from."""

import pytest

from wrapper.transcript.follow.position import Edges, Position, Positions

pytestmark = pytest.mark.anyio

READ = b"first line\n"


@pytest.mark.parametrize(
    ("known_as", "is_same_inode", "was_read", "is_related"),
    [
        pytest.param("/moved/new.jsonl", False, READ, True, id="the same name in another folder"),
        pytest.param("/here/old.jsonl", True, READ, True, id="renamed"),
        pytest.param("/here/old.jsonl", True, b"other line\n", False, id="an inode that is used again"),
        pytest.param("/here/old.jsonl", False, READ, False, id="another file that begins alike"),
        pytest.param("/here/renew.jsonl", False, READ, False, id="a name that only ends alike"),
    ],
)
async def test_a_file_is_known_by_its_name_or_by_its_inode_and_content(
    tmp_path, known_as, is_same_inode, was_read, is_related
):
    path = tmp_path / "new.jsonl"
    path.write_bytes(READ + b"second line\n")
    inode = path.stat().st_ino if is_same_inode else 0
    position = Position(len(was_read), Edges().after(was_read, len(was_read)).checksum(), inode)
    with path.open("rb") as file:
        found = await Positions({known_as: position}).relatives(str(path), file.fileno())
    assert found == ({known_as: position} if is_related else {})
