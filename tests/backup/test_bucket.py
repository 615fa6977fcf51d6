import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.backup.machines import KEY
from wrapper.backup import bucket as buckets
from wrapper.backup.bucket import Bucket, Replaced, StoreDown
from wrapper.backup.sealing import Header
from wrapper.base.errors import CcwError, SettingError

OURS, THEIRS = Header("01" * 16, 5), Header("02" * 16, 9)


@pytest.fixture
def bucket(tmp_path):
    return Bucket(tmp_path.as_uri(), "task", KEY)


def test_only_the_newest_archive_is_kept(bucket, tmp_path):
    assert bucket.read_newest() is None
    bucket.write(1, OURS, b"one")
    bucket.write(2, THEIRS, b"two")
    assert bucket.read_newest() == (2, THEIRS, b"two")
    assert [path.name for path in (tmp_path / "task").iterdir()] == ["000000000002.ccw"]


def test_a_number_is_written_once(bucket):
    bucket.write(1, THEIRS, b"theirs")
    with pytest.raises(Replaced):
        bucket.write(1, OURS, b"ours")
    assert bucket.read_newest().content == b"theirs"


def test_a_writer_that_slept_through_several_writes_is_still_replaced(bucket):
    for number in (1, 2, 3):
        bucket.write(number, THEIRS, b"theirs")
    with pytest.raises(Replaced):
        bucket.write(2, OURS, b"ours")
    assert bucket.read_newest().content == b"theirs"


def test_a_write_whose_answer_was_lost_is_not_taken_for_another_processs(bucket):
    assert bucket.write(1, OURS, b"first try") is True
    assert bucket.write(1, OURS, b"second try") is False


def test_names_that_begin_alike_are_apart(bucket, tmp_path):
    other = Bucket(tmp_path.as_uri(), "task-2", KEY)
    other.write(7, THEIRS, b"theirs")
    bucket.write(1, OURS, b"ours")
    bucket.delete_all()
    assert (bucket.newest_number(), other.newest_number()) == (0, 7)


def test_a_store_that_fails_is_one_line(bucket, tmp_path):
    (tmp_path / "task").write_text("a file in the folder's place")
    with pytest.raises(StoreDown, match=r"^the backup's store failed: [^\n]+$"):
        bucket.write(1, OURS, b"ours")


def test_an_archive_past_the_limit_is_refused(bucket, monkeypatch):
    monkeypatch.setattr(buckets, "MAX_ARCHIVE_BYTES", 3)
    with pytest.raises(CcwError, match="even compressed"):
        bucket.write(1, OURS, b"four")


def test_a_refusal_is_told_in_the_stores_own_words():
    body = '<?xml version="1.0"?>\n<Error><Code>NoSuchBucket</Code><Message>It is gone</Message></Error>'
    assert buckets.cause_of(OSError(f"Generic S3 error: 404: {body}")) == "NoSuchBucket: It is gone"


def test_an_endpoint_without_tls_names_the_variable_that_allows_it(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.delenv("AWS_ALLOW_HTTP", raising=False)
    with pytest.raises(SettingError, match="needs AWS_ALLOW_HTTP=true"):
        Bucket("s3://agents/backups", "task", KEY)


class EmptyBucket(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<ListBucketResult></ListBucketResult>")


def test_the_stores_own_variables_apply(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), EmptyBucket) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("NO_PROXY", "*")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "made-up")
        assert Bucket("s3://agents/backups", "task", KEY).newest_number() == 0
