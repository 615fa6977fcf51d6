"""The names that the API's fields have on the wire, which the page and other people's programs rely on."""

import msgspec
import pytest

from wrapper.protocol import bodies, changes, turns


def shapes_in(module):
    structs = [value for value in vars(module).values() if isinstance(value, type(msgspec.Struct))]
    return [shape for shape in structs if shape.__module__ == module.__name__]


@pytest.mark.parametrize("shape", [*shapes_in(bodies), *shapes_in(changes), *shapes_in(turns)])
def test_every_field_is_in_camel_case(shape):
    assert [field.encode_name for field in msgspec.structs.fields(shape) if "_" in field.encode_name] == []


FILE = {"path": "b", "status": "renamed", "added": 1, "removed": 2}


def test_a_turns_file_says_only_what_is_unusual():
    assert msgspec.to_builtins(changes.ChangedFile(**FILE)) == FILE
    unusual = changes.ChangedFile(**FILE, old_path="a", binary=True, omitted=True)
    assert msgspec.to_builtins(unusual) == FILE | {"from": "a", "binary": True, "omitted": True}


def test_a_diff_has_every_field():
    file = changes.FileDiff(**FILE, old_path="a", old_mode="100644", new_mode="100755")
    flags = dict.fromkeys(["binary", "omitted", "uncommitted", "large", "masked"], False)
    texts = {"from": "a", "oldMode": "100644", "newMode": "100755", "header": "", "hunks": ""}
    assert msgspec.to_builtins(changes.Diff(commits=[changes.Commit("c", "Move it")], files=[file])) == {
        "base": "",
        "commits": [{"id": "c", "subject": "Move it"}],
        "files": [FILE | flags | texts],
        "added": 0,
        "removed": 0,
        "truncated": False,
    }


def test_work_says_what_is_not_known_and_is_stale_only_when_it_says_so():
    fields = {"base": "", "commits": 0, "uncommitted": 0, "conflicts": None, "verified": None}
    assert msgspec.to_builtins(changes.Work(**fields)) == fields
    assert msgspec.to_builtins(changes.Work(**fields, stale=True)) == fields | {"stale": True}


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        (changes.DiffQuery(), {}),
        (changes.DiffQuery("3..", stat=True, format="json"), {"turn": "3..", "stat": True, "format": "json"}),
        (changes.PatchQuery(), {}),
        (changes.PatchQuery("last", allow_secrets=True), {"turn": "last", "allowSecrets": True}),
        (bodies.MessageRequest("Go."), {"text": "Go."}),
        (bodies.Decision("deny"), {"decision": "deny"}),
    ],
)
def test_a_request_leaves_out_its_defaults(asked, sent):
    assert msgspec.to_builtins(asked) == sent
