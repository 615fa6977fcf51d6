"""Where credential files are looked for."""

from pathlib import Path

import pytest

from wrapper.redact.known.credential_files import is_store, of_home


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"HOME": "home"}, "home/.config"),
        ({"HOME": "home", "XDG_CONFIG_HOME": "moved"}, "moved"),
        ({"XDG_CONFIG_HOME": "moved"}, "moved"),
    ],
)
def test_the_config_folder_is_where_xdg_says(tmp_path, variables, folder):
    for config in ("home/.config", "moved"):
        (tmp_path / config / "gh").mkdir(parents=True)
    environ = {name: str(tmp_path / path) for name, path in variables.items()}
    assert list(of_home(environ, Path.is_dir)) == [tmp_path / folder / "gh/hosts.yml"]


@pytest.mark.parametrize(
    ("variable", "value", "files"),
    [
        ("KUBECONFIG", "/a::/b", ["/a", "/b"]),
        ("npm_config_userconfig", "/a", ["/a"]),
        ("GH_CONFIG_DIR", "/a", ["/a/hosts.yml"]),
        ("DB_PASSWORD_FILE", "/a", ["/a"]),
        ("DB_PASSWORD_FILE", "/dev/stdin", []),
        ("LOG_FILE", "/a", []),
    ],
)
def test_a_variable_can_name_the_file_or_its_folder(variable, value, files):
    assert list(of_home({variable: value}, Path.is_dir)) == list(map(Path, files))


@pytest.mark.parametrize(
    ("folder", "store", "other"),
    [
        ("/p", "prod.tfvars", "config.json"),
        ("/p/.docker", "config.json", "config"),
        ("/p/config/credentials", "production.key", "README"),
        ("/p/secrets", "db_password.txt", "README"),
    ],
)
def test_a_projects_file_counts_by_its_folder(folder, store, other):
    assert (is_store(folder, store), is_store(folder, other)) == (True, False)
