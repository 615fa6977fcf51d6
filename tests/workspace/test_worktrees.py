"""Worktrees are made whole or not at all, and are removed without the loss of any work."""

import shutil

import pytest

from tests.support.commands import git, make_repository
from wrapper.base.errors import CcwError, SettingError
from wrapper.workspace import worktree_checkout
from wrapper.workspace.branch import branch_of
from wrapper.workspace.worktree import branch_now, free_branch, located, lock_of
from wrapper.workspace.worktree_removal import remove
from wrapper.workspace.worktree_risks import work_at_risk

AS_SOMEONE = ("-c", "user.name=Example", "-c", "user.email=someone@example.com")
FROM_FOLDERS = ("-c", "protocol.file.allow=always")


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "my repo", **{"notes": "one\n", ".gitignore": "ignored/\n.env\n"})


@pytest.fixture
def with_submodules(repo, tmp_path):
    """`libs/outer` is a submodule, and has the submodule `inner`."""
    outer, inner = make_repository(tmp_path / "outer"), make_repository(tmp_path / "inner")
    git(outer, *FROM_FOLDERS, "submodule", "add", str(inner), "inner")
    commit(outer)
    git(repo, *FROM_FOLDERS, "submodule", "add", str(outer), "libs/outer")
    git(repo, *FROM_FOLDERS, "submodule", "update", "--init", "--recursive")
    commit(repo)
    return repo


def add(repo, name="a", base="", warn=pytest.fail):
    worktree = worktree_checkout.plan(repo, repo.parent / ".trees" / name, name, base).worktree
    worktree_checkout.add(worktree)
    worktree_checkout.furnish(worktree, repo, warn)
    return worktree


def commit(folder, subject="Work"):
    git(folder, "add", "--all")
    git(folder, *AS_SOMEONE, "commit", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD")


def commit_through_submodules(worktree):
    made = commit(worktree.path / "libs/outer/inner", "Deep")
    commit(worktree.path / "libs/outer")
    commit(worktree.path)
    return made


def is_all_gone(repo, worktree):
    listed = git(repo, "worktree", "list").splitlines()
    return not worktree.path.exists() and len(listed) == 1 and git(repo, "branch") == "* main"


@pytest.mark.parametrize(
    ("taken", "free"),
    [("ccw/b", "ccw/a"), ("ccw/a", "ccw/a-2"), ("ccw", "ccw-a"), ("ccw/a/x", "ccw/a-2"), ("ccw/ab", "ccw/a")],
)
def test_a_branch_gets_a_name_that_git_has_room_for(repo, taken, free):
    git(repo, "branch", taken)
    assert free_branch(repo / ".git", "ccw/a") == free


def test_the_base_is_the_persons_branch_unless_one_is_given(repo):
    first = git(repo, "rev-parse", "HEAD")
    git(repo, "tag", "v1")
    second = commit(repo)
    made = [add(repo, "a.b"), add(repo, "b", "v1"), add(repo, "c", "HEAD~1")]
    assert [(w.branch, w.base, git(w.path, "rev-parse", "HEAD")) for w in made] == [
        ("ccw/a-b", "main", second),
        ("ccw/b", "v1", first),
        ("ccw/c", first, first),
    ]


@pytest.mark.parametrize("base", ["nosuch", "--all", "HEAD:notes"])
def test_a_base_that_is_no_commit_is_refused(repo, base):
    with pytest.raises(SettingError, match="--base"):
        add(repo, base=base)


def test_a_base_on_no_branch_is_not_the_agents_work(repo):
    git(repo, "checkout", "--detach")
    base = commit(repo)
    git(repo, "checkout", "main")
    worktree = add(repo, base=base)
    assert (work_at_risk(worktree), remove(worktree)) == ([], [])


def test_only_ignored_files_that_worktreeinclude_names_are_copied(repo):
    (repo / ".worktreeinclude").write_bytes(b"\xef\xbb\xbf.env\r\n*.key\r\ndraft\r\nnotes\r\n")
    for name in (".env", "api/.env", "ignored/deep/a.key", "ignored/other", "draft", "notes"):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text("mine")
    (repo / ".env").chmod(0o600)
    path = add(repo).path
    copied = [file for file in path.rglob("*") if file.is_file() and file.read_text() == "mine"]
    assert sorted(str(file.relative_to(path)) for file in copied) == [
        ".env",
        "api/.env",
        "ignored/deep/a.key",
    ]
    assert (path / ".env").stat().st_mode & 0o777 == 0o600


def test_submodules_come_from_the_persons_clones_and_keep_their_remotes(with_submodules, tmp_path):
    shutil.rmtree(tmp_path / "inner")
    inner = add(with_submodules).path / "libs/outer/inner"
    assert (inner / "README").exists()
    assert git(inner, "remote", "get-url", "origin") == str(tmp_path / "inner")
    assert git(with_submodules, "config", "submodule.libs/outer.url") == str(tmp_path / "outer")


def test_a_submodule_that_nobody_can_fetch_is_left_out_with_a_warning(with_submodules, tmp_path):
    git(tmp_path, "clone", str(with_submodules), "clone")
    shutil.rmtree(tmp_path / "outer")
    warnings = []
    worktree = add(tmp_path / "clone", warn=warnings.append)
    assert [text.partition(" (")[0] for text in warnings] == ["the submodule libs/outer is not checked out"]
    (worktree.path / "libs/outer/written").touch()
    assert work_at_risk(worktree) == ["1 uncommitted file"]


@pytest.mark.parametrize("fault", ["hook", "filter"])
def test_a_checkout_that_fails_can_be_cleared_up(repo, fault):
    if fault == "hook":
        (repo / ".git/hooks/post-checkout").write_text("#!/bin/sh\ntouch made; exit 3\n")
        (repo / ".git/hooks/post-checkout").chmod(0o700)
    else:
        (repo / ".git/info/attributes").write_text("notes filter=broken\n")
        git(repo, "config", "filter.broken.smudge", "false")
        git(repo, "config", "filter.broken.required", "true")
    worktree = worktree_checkout.plan(repo, repo.parent / "a", "a").worktree
    with pytest.raises(
        CcwError, match=r"^the post-checkout hook failed.*status 3|checkout failed.*smudge filter"
    ):
        worktree_checkout.add(worktree)
    assert remove(worktree) == [] and is_all_gone(repo, worktree)


def test_new_files_are_at_risk_whatever_git_is_set_to_show(repo):
    git(repo, "config", "status.showUntrackedFiles", "no")
    worktree = add(repo)
    (worktree.path / "new").touch()
    (worktree.path / ".env").touch()
    assert work_at_risk(worktree) == ["1 uncommitted file"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_at_risk(repo, mark):
    worktree = add(repo)
    git(worktree.path, "update-index", mark, "notes")
    assert work_at_risk(worktree) == []
    (worktree.path / "notes").write_text("two\n")
    assert work_at_risk(worktree) == ["1 uncommitted file"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_commits_on_its_branch_and_on_none_are_kept(repo, is_deleted):
    worktree = add(repo)
    on_branch = commit(worktree.path, "On its branch")
    git(worktree.path, "checkout", "--detach", "main")
    detached = commit(worktree.path, "On no branch")
    assert branch_of(str(worktree.path)) == ""
    if is_deleted:
        shutil.rmtree(worktree.path)
    assert work_at_risk(worktree) == ["2 unmerged commits"]
    assert remove(worktree) == ["its branch ccw/a is kept", f"its branch ccw/a-{detached[:7]} is kept"]
    assert git(repo, "rev-parse", "ccw/a", f"ccw/a-{detached[:7]}").split() == [on_branch, detached]


def test_a_clean_worktree_with_submodules_and_caches_is_removed(with_submodules):
    worktree = add(with_submodules)
    cache = worktree.path / "ignored/cache"
    cache.mkdir(parents=True)
    (cache / ".git").touch()
    cache.chmod(0o500)
    assert (work_at_risk(worktree), remove(worktree)) == ([], [])
    assert is_all_gone(with_submodules, worktree)


def test_work_in_a_nested_submodule_is_named(with_submodules):
    worktree = add(with_submodules)
    commit_through_submodules(worktree)
    inner = worktree.path / "libs/outer/inner"
    (inner / "README").write_text("stashed")
    git(inner, *AS_SOMEONE, "stash")
    (inner / "new").touch()
    assert work_at_risk(worktree) == [
        "1 unmerged commit",
        "1 unpushed commit in the submodule libs/outer",
        "1 unpushed commit in the submodule libs/outer/inner",
        "1 stashed change in the submodule libs/outer/inner",
        "1 uncommitted file in libs/outer/inner",
    ]


@pytest.mark.parametrize("meanwhile", ["nothing", "deleted", "reset", "person has no clone"])
def test_a_merge_finds_the_commits_of_removed_submodules(with_submodules, meanwhile):
    repo, worktree = with_submodules, add(with_submodules)
    deep = commit_through_submodules(worktree)
    git(repo, "merge", "ccw/a")
    if meanwhile == "deleted":
        shutil.rmtree(worktree.path)
    elif meanwhile == "reset":
        git(worktree.path / "libs/outer/inner", "checkout", "--detach", "HEAD~")
    elif meanwhile == "person has no clone":
        git(repo, "submodule", "deinit", "--force", "--all")
        shutil.rmtree(repo / ".git/modules")
    remove(worktree)
    git(repo, *FROM_FOLDERS, "submodule", "update", "--init", "--recursive")
    assert git(repo / "libs/outer/inner", "rev-parse", "HEAD") == deep
    assert git(repo, "status", "--porcelain") == ""


def test_the_branches_and_stashes_of_a_submodule_are_kept(with_submodules):
    worktree = add(with_submodules)
    outer = worktree.path / "libs/outer"
    git(outer, "checkout", "-b", "idea")
    commit(outer, "An idea")
    for text in ("older", "newer"):
        (outer / "README").write_text(text)
        git(outer, *AS_SOMEONE, "stash")
    assert len(remove(worktree)) == 3
    mine = with_submodules / "libs/outer"
    assert git(mine, "log", "-1", "--format=%s", "ccw/a-idea") == "An idea"
    assert git(mine, "show", "ccw/a-stash-1:README") == "older"


def test_a_worktree_in_an_ignored_folder_is_named_and_its_commits_are_kept(repo):
    worktree = add(repo)
    git(worktree.path, "worktree", "add", "--detach", "ignored/inner")
    made = commit(worktree.path / "ignored/inner")
    (worktree.path / "ignored/inner/new").touch()
    assert work_at_risk(worktree) == [
        "1 uncommitted file in ignored/inner",
        "1 unmerged commit in ignored/inner",
    ]
    assert remove(worktree) == [f"its branch ccw/a-{made[:7]} is kept"]
    assert len(git(repo, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("kind", ["checkout", "bare"])
def test_a_repository_in_an_ignored_folder_is_named_and_kept(repo, kind):
    worktree = add(repo)
    (worktree.path / "ignored").mkdir()
    inner = make_repository(worktree.path / "ignored/tool")
    made = commit(inner)
    if kind == "bare":
        git(inner.parent, "clone", "--bare", "tool", "copy")
        shutil.rmtree(inner)
        inner.with_name("copy").rename(inner)
    assert work_at_risk(worktree) == ["2 unpushed commits in ignored/tool"]
    [said] = remove(worktree)
    [kept] = (repo / ".git/ccw-kept").iterdir()
    assert said == f"its repository ignored/tool is kept in {kept}"
    assert git(kept, "rev-parse", "main") == made


def test_a_clone_is_at_risk_only_for_what_was_made_in_it(repo, tmp_path):
    upstream = make_repository(tmp_path / "upstream")
    git(upstream, "checkout", "--detach")
    commit(upstream, "Only a tag has this")
    git(upstream, "tag", "v1")
    git(upstream, "checkout", "main")
    worktree = add(repo)
    git(worktree.path, "clone", "--branch", "v1", str(upstream), "ignored/clone")
    assert work_at_risk(worktree) == []
    commit(worktree.path / "ignored/clone")
    git(worktree.path / "ignored/clone", "tag", "v2")
    assert work_at_risk(worktree) == ["1 unpushed commit in ignored/clone"]


@pytest.mark.parametrize("found_by", ["search", "person's folder", "git worktree repair"])
def test_a_worktree_follows_a_repository_that_has_moved(with_submodules, tmp_path, found_by):
    worktree = add(with_submodules)
    moved = tmp_path / ("projects/new" if found_by == "search" else ".hidden/new")
    moved.parent.mkdir()
    with_submodules.rename(moved)
    if found_by == "git worktree repair":
        git(moved, "worktree", "repair")
    worktree = located(worktree, moved if found_by == "person's folder" else None)
    assert worktree.repository == moved / ".git"
    assert (work_at_risk(worktree), remove(worktree)) == ([], [])
    assert is_all_gone(moved, worktree)


def test_files_whose_repository_is_gone_are_at_risk(repo):
    worktree = add(repo)
    shutil.rmtree(repo)
    assert "cannot be checked" in work_at_risk(worktree)[0]
    assert remove(worktree) == [] and not worktree.path.exists()


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_deleted_worktree_comes_back_on_its_renamed_branch(repo, is_pruned):
    worktree = add(repo)
    made = commit(worktree.path)
    git(worktree.path, "branch", "-m", "first")
    git(worktree.path, "branch", "-m", "feature/second")
    shutil.rmtree(worktree.path)
    if is_pruned:
        git(repo, "worktree", "prune")
    assert work_at_risk(worktree) == ["1 unmerged commit"]
    worktree_checkout.restore(worktree, pytest.fail)
    assert (branch_of(str(worktree.path)), git(worktree.path, "rev-parse", "HEAD")) == (
        "feature/second",
        made,
    )
    assert git(worktree.path, "status", "--porcelain") == ""


def test_a_deleted_worktree_comes_back_with_its_submodules_commits(with_submodules):
    worktree = add(with_submodules)
    deep = commit_through_submodules(worktree)
    shutil.rmtree(worktree.path)
    worktree_checkout.restore(worktree, pytest.fail)
    worktree_checkout.furnish(worktree, with_submodules, pytest.fail)
    assert git(worktree.path / "libs/outer/inner", "rev-parse", "HEAD") == deep
    assert git(worktree.path, "status", "--porcelain") == ""


def test_a_worktree_whose_branch_was_deleted_too_starts_from_its_base(repo):
    worktree = add(repo)
    remove(worktree)
    assert branch_now(worktree) == ""
    warnings = []
    worktree_checkout.restore(worktree, warnings.append)
    assert branch_of(str(worktree.path)) == "ccw/a"
    assert warnings == [f"the branch ccw/a was deleted, so it starts again from {branch_of(str(repo))}"]


def test_a_lock_is_read_with_its_reason(repo):
    worktree = add(repo)
    assert lock_of(worktree) is None
    git(repo, "worktree", "lock", "--reason", "in use", str(worktree.path))
    assert lock_of(worktree) == "in use"
