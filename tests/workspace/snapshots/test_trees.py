"""How a change that is not the agent's is carried into the tree that the agent's change starts from."""

import functools

import pytest

from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.snapshots.trees import Move, TreeEntry

PLAIN, RUNS, LINK = "100644", "100755", "120000"
TEXT = "one\ntwo\nthree\nfour\nfive\n"
TOP = TEXT.replace("one", "1")
OTHER_TOP = TEXT.replace("one", "uno")
BOTTOM = TEXT.replace("five", "5")
BOTH = TOP.replace("five", "5")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    store.create("sha1")
    return store


@pytest.fixture(scope="module")
def tree(store):
    """Each file is a text, a mode and a text, or None for none."""

    @functools.cache
    def blob(text):
        return store.word("hash-object", "-w", "--stdin", stdin=text.encode())

    @functools.cache
    def make(**files):
        pairs = {
            name: (PLAIN, file) if isinstance(file, str) else file for name, file in files.items() if file
        }
        lines = [f"{mode} blob {blob(text)}\t{name}\n" for name, (mode, text) in pairs.items()]
        return store.word("mktree", stdin="".join(lines).encode())

    return make


# The agent has made `old` out of `start`, and then someone else makes `new` out of that.
@pytest.mark.parametrize(
    ("start", "old", "new", "carried"),
    [
        pytest.param(TEXT, TEXT, TOP, TOP, id="the agent has not touched it"),
        pytest.param(TOP, TEXT, BOTTOM, BOTH, id="other lines"),
        pytest.param(TOP, TEXT, None, None, id="deleted"),
        pytest.param((RUNS, TEXT), TEXT, TOP, (RUNS, TOP), id="the agent's mode"),
        pytest.param(TOP, TEXT, (RUNS, TEXT), (RUNS, TOP), id="the other's mode"),
        pytest.param((RUNS, TOP), TEXT, BOTTOM, (RUNS, BOTH), id="the agent's mode and lines"),
    ],
)
@pytest.mark.parametrize("on_conflict", ["start", "new"])
def test_changes_that_do_not_clash_are_both_kept(store, tree, start, old, new, carried, on_conflict):
    move = Move(tree(f=old), tree(f=new), on_conflict)
    assert trees.carried(store, tree(f=start, gone="x"), [move]) == tree(f=carried, gone="x")


@pytest.mark.parametrize(
    ("start", "old", "new"),
    [
        pytest.param(TOP, TEXT, OTHER_TOP, id="one line"),
        pytest.param(None, TEXT, TOP, id="the agent has added it"),
        pytest.param(TEXT, None, TOP, id="the agent has deleted it"),
        pytest.param(TOP + "\0", TEXT + "\0", BOTTOM + "\0", id="binary"),
        pytest.param((LINK, TOP), TEXT, BOTTOM, id="a link"),
    ],
)
def test_the_move_says_who_wins_a_clash(store, tree, start, old, new):
    for on_conflict, winner in {"start": start, "new": new}.items():
        move = Move(tree(f=old), tree(f=new), on_conflict)
        assert trees.carried(store, tree(f=start), [move]) == tree(f=winner)


def test_a_renamed_file_takes_the_difference_along(store, tree):
    assert trees.carried(store, tree(f=TOP), [Move(tree(f=TEXT), tree(g=TEXT))]) == tree(g=TOP)


def test_moves_are_carried_in_order(store, tree):
    moves = [Move(tree(f=TEXT), tree(f=TOP)), Move(tree(f=TOP, g="x"), tree(f=BOTH, g="x"))]
    assert trees.carried(store, tree(f=TEXT), moves) == tree(f=BOTH)


def test_past_the_bound_a_file_is_taken_whole(store, tree, monkeypatch):
    monkeypatch.setattr(trees, "MAX_LINE_MERGES", 1)
    move = Move(tree(f=TEXT, g=TEXT), tree(f=BOTTOM, g=BOTTOM))
    assert trees.carried(store, tree(f=TOP, g=TOP), [move]) == tree(f=BOTH, g=TOP)


def test_a_folder_can_replace_a_file(store, tree):
    file = trees.entry_at(store, tree(f=TEXT), "f")
    edited = trees.edited(store, tree(f=TEXT), {b"f/inner": file, b"f": None})
    assert trees.differences(store, tree(f=TEXT), edited) == [
        (b"f", b"f", file, None),
        (b"f/inner", b"f/inner", None, file),
    ]


def test_a_stand_in_changes_with_its_file_and_is_no_submodule(tmp_path):
    file = tmp_path / "large"
    file.write_text("a")
    before = trees.stand_in_for(file.stat(), 64)
    file.write_text("ab")
    assert before != trees.stand_in_for(file.stat(), 64)
    assert (before.is_stand_in, before.has_content, len(before.id)) == (True, False, 64)
    assert not TreeEntry(trees.LINK_TO_COMMIT, "a" * 40).is_stand_in
