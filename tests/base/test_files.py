import pytest

from wrapper.base.files import nearest_folder, why_unwritable, write_whole


def test_a_file_is_replaced_by_one_that_only_its_owner_reads(tmp_path):
    path = tmp_path / "card"
    path.write_text("old")
    with path.open() as reader:
        write_whole(path, b"new")
        assert reader.read() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_fails_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "taken", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_the_nearest_folder(tmp_path):
    (tmp_path / "file").touch()
    assert {nearest_folder(tmp_path / name) for name in (".", "file", "a/b")} == {tmp_path}


def test_a_place_with_room_is_writable_and_the_trial_leaves_nothing(tmp_path):
    assert why_unwritable(tmp_path / "not/made/yet") == ""
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: open("/dev/full", "wb", buffering=0))  # noqa: SIM115
    assert why_unwritable(tmp_path / "file") == "No space left on device"
