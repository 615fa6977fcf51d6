import pytest

from tests.client.support import Answer, said, stream
from wrapper.base.errors import CcwError, SettingError
from wrapper.client import errors, files
from wrapper.client.api import Client, data_lines
from wrapper.protocol.bodies import MessageRequest
from wrapper.protocol.turns import Turn

TRACEPARENT = f"00-{'a' * 32}-{'b' * 16}-01"


@pytest.mark.parametrize(
    ("status", "kind"),
    {
        **dict.fromkeys([400, 413], errors.BadRequest),
        **dict.fromkeys([401, 403], errors.Unauthorized),
        404: errors.NotFound,
        409: errors.Conflict,
        500: errors.Refused,
        **dict.fromkeys([408, 429, 502, 503, 504], errors.Unavailable),
    }.items(),
)
def test_each_status_has_its_error_in_the_sessions_words(session, client, status, kind):
    session.on("GET /v1/session", Answer(b'{"error": "its words"}', status=status))
    with pytest.raises(CcwError) as raised:
        client.describe()
    assert (type(raised.value), str(raised.value)) == (kind, "api: its words")


def test_a_redirect_is_an_error_that_says_so(session, client):
    session.on("GET /v1/session", Answer(b"<html>", status=302))
    with pytest.raises(errors.Refused, match="HTTP 302, a redirect"):
        client.describe()


def test_an_answer_that_is_cut_short_may_be_asked_for_again(session, client):
    session.on("GET /v1/session", Answer(b'{"name": "a'))
    with pytest.raises(errors.Gone):
        client.describe()


@pytest.mark.parametrize(
    ("key", "traceparent", "headers"),
    [
        ("", "nonsense", {}),
        ("a/b ü\n", "", {"Idempotency-Key": "a/b%20%C3%BC%0A"}),
        ("", TRACEPARENT, {"traceparent": TRACEPARENT}),
    ],
)
def test_a_submits_headers(session, client, key, traceparent, headers):
    session.on("POST /v1/messages", Turn(turn_id="mine"))
    client.submit(MessageRequest("go"), key, traceparent)
    assert session.headers("POST") == [headers]


def test_data_lines_are_whole_wherever_the_stream_is_cut():
    wire = b'id: 1\ndata: {"a": 1}\n\n: ping\n\nevent: gap\ndata: {}\n\ndata: {"unfinished'
    for cut in range(1, len(wire)):
        assert list(data_lines(Answer(wire[:cut], wire[cut:]))) == [b'{"a": 1}', b"{}"]


@pytest.mark.parametrize(("time", "seq"), [("0", 0), ("1", 0), ("3", 2), ("3.5", 3), ("9", 5)])
def test_the_last_event_before_a_time(time, seq):
    class Journal:
        name = "api"

        def send(self, method, path, *_):
            following = int(path.rpartition("=")[2]) + 1
            return stream(said(following, time=str(following)))

    assert Client(Journal()).last_seq_before(time, 5) == seq


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (b"\x89PNG", "image/png"),
        (b"\xff\xd8\xff", "image/jpeg"),
        (b"GIF89a", "image/gif"),
        (b"RIFF\n\0\0\0WEBP", "image/webp"),
        (b"%PDF-1.7", "application/pdf"),
    ],
)
def test_an_attachment_is_known_by_its_content(tmp_path, content, media_type):
    (tmp_path / "notes.txt").write_bytes(content)
    attachment = files.read_attachment(tmp_path / "notes.txt")
    assert (attachment.media_type, attachment.data) == (media_type, content)


@pytest.mark.parametrize(("content", "words"), [(b"a %PDF-", "is not a PNG"), (b"%PDF-1.7!", "is over")])
def test_an_attachment_of_another_kind_or_too_large_is_refused(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(files, "MAX_BYTES", 8)
    (tmp_path / "file.pdf").write_bytes(content)
    with pytest.raises(SettingError, match=words):
        files.read_attachment(tmp_path / "file.pdf")
