import pytest

from wrapper.base.errors import SettingError
from wrapper.claude.settings import given_settings, merge, read, sources_in

RANKS = ["user", "project", "local", "given", "server", "managed"]


@pytest.mark.parametrize("count", range(1, len(RANKS) + 1))
def test_each_source_outranks_those_before_it(settings_of, count):
    scopes = {scope: {"env": {"A": scope}, "a": {"b": scope}} for scope in RANKS[:count]}
    settings = settings_of({"A": "environment"}, **scopes)
    assert settings.variable("A")[1] == settings.value("a", "b") == RANKS[count - 1]
    assert settings.variables() == [("A", scope) for scope in RANKS[:count]]


def test_a_variable_can_be_asked_of_some_scopes(settings_of):
    settings = settings_of({"A": "1"}, project={"env": {"A": 2}})
    assert settings.variable("A")[1] == "2"
    assert settings.variable("A", "environment", "user") == ("the environment", "1")
    assert settings.variable("A", "managed") == ("", "")


def test_false_is_a_value_and_a_wrong_shape_is_none(settings_of):
    settings = settings_of(user={"a": {"b": True}}, project={"a": {"b": False}}, local={"a": 1})
    assert (settings.value("a", "b"), settings.value("c")) == (False, None)


@pytest.mark.parametrize("sources", [[], ["user"], ["project", "local"]])
def test_sources_that_are_left_out_are_not_read(settings_of, sources):
    settings = settings_of(sources=sources, **{scope: {"env": {"A": scope}} for scope in RANKS})
    assert [value for _, value in settings.variables()] == [*sources, "given", "server", "managed"]


@pytest.mark.parametrize(
    ("arguments", "sources"),
    [
        ([], ["user", "project", "local"]),
        (["--setting-sources", "user, local"], ["user", "local"]),
        (["--setting-sources=user", "--setting-sources=project"], ["project"]),
        (["--setting-sources", ""], [""]),
    ],
)
def test_the_last_list_of_sources_counts(arguments, sources):
    assert list(sources_in(arguments)) == sources


@pytest.mark.parametrize(
    ("scope", "folder"), [("user", "moved"), ("managed", "moved"), ("project", "home/.claude")]
)
def test_a_project_cannot_move_claudes_folder(settings_of, put, tmp_path, scope, folder):
    put("moved/settings.json", {"a": 1})
    settings = settings_of(**{scope: {"env": {"CLAUDE_CONFIG_DIR": str(tmp_path / "moved")}}})
    assert settings.home.config == tmp_path / folder
    assert settings.value("a") == (1 if folder == "moved" else None)


def test_drop_ins_outrank_the_managed_file_in_the_order_of_their_names(settings_of, put):
    put("managed/managed-settings.d/2.json", {"a": 2})
    put("managed/managed-settings.d/1.json", {"a": 1})
    put("managed/managed-settings.d/.hidden.json", {"b": 1})
    settings = settings_of(managed={"a": 0})
    assert (settings.value("a"), settings.value("b")) == (2, None)


def test_an_outranked_sandbox_still_counts_for_the_hooks(settings_of):
    assert not settings_of(project={"sandbox": {"enabled": False}}).sandboxed
    assert settings_of(user={"sandbox": {"enabled": True}}).sandboxed


def test_only_an_explicit_setting_waits_at_a_usage_limit(settings_of):
    assert not settings_of().waits_at_usage_limit
    assert settings_of(user={"autoContinueAtUsageLimit": True}).waits_at_usage_limit
    assert not settings_of(local={"autoContinueAtUsageLimit": False}).waits_at_usage_limit


@pytest.mark.parametrize(
    ("text", "values", "problem"),
    [
        ('\ufeff{"a": 1}', {"a": 1}, ""),
        (" \n", {}, ""),
        ("[]", {}, "is not a JSON object"),
        ("{", {}, "is not valid JSON in UTF-8"),
    ],
)
def test_a_file_gives_its_values_or_its_problem(put, text, values, problem):
    layer = read("user", put("user", text))
    assert (layer.values, layer.problem.partition(":")[0]) == (values, problem)


def test_objects_merge_by_key_and_lists_end_to_end():
    assert merge({"a": {"b": [1], "c": 1, "d": 1}}, {"a": {"b": [2], "c": 2}}) == {
        "a": {"b": [1, 2], "c": 2, "d": 1}
    }


def test_given_settings_are_files_or_inline(put):
    assert given_settings([str(put("own.json", {"a": 1, "b": 1})), ' {"b": 2}']) == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("/no/such.json", "No such file"),
        ("~no-such-user/settings.json", "No such file"),
        ("{", "not valid JSON"),
        ('{"hooks": {"Stop": {}}}', "a list for each"),
        ('{"disableAllHooks": true}', "ccw needs hooks"),
    ],
)
def test_given_settings_that_cannot_work_are_refused(value, cause):
    with pytest.raises(SettingError, match=cause):
        given_settings([value])


def test_rules_are_saved_only_where_claude_would_heed_them(settings_of):
    settings = settings_of()
    assert settings.why_rules_cannot_be_saved() == ""
    settings.sources = ["user"]
    assert "--setting-sources" in settings.why_rules_cannot_be_saved()
    managed = settings_of(managed={"allowManagedPermissionRulesOnly": True})
    assert managed.why_rules_cannot_be_saved().endswith("allows only its own permission rules")
