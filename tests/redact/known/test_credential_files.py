"""Secrets are learned from where people, tools and claude keep them. All files are made up."""

import json
import os
import subprocess
import threading

import pytest

from tests.redact.support import b64, noise, pem, redactor
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.redact import SecretSources
from wrapper.redact.known import file_search, sources

SECRET, OTHER = noise(20), noise(21)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def git(folder, *arguments):
    who = ["-c", "user.name=a", "-c", "user.email=a@b.test"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def learned(environ=None, **options):
    found = SecretSources(environ or {}, **options)
    found.refresh()
    return set(found.values)


@pytest.mark.parametrize(
    ("name", "content", "value"),
    [
        (".env", f"A_KEY=${{UNSET:-{SECRET}}}", SECRET),
        (".env", f"A_KEY=${{SET:-{SECRET}}}", SECRET),
        (".env", f"A_KEY=${{A_KEY-${{UNSET:-{SECRET}}}}}", SECRET),
        (".env", f"BASE={SECRET}\nA_KEY=${{BASE}}", SECRET),
        (".env", "A_KEY=$SET", OTHER),
        (".envrc", f': "${{A_KEY:={SECRET}}}"', SECRET),
        (".env", f"URL=postgres://app:${{DB_PASSWORD:-{SECRET}}}@${{UNSET}}/x", SECRET),
        (".env", f"PW={SECRET}x\nURL=postgres://app:${{PW}}@db/x", SECRET + "x"),
        (".env", "A_KEY=ab$$cd$$ef12", "ab$cd$ef12"),
        (".env", "A_KEY='ab$cd$ef12'", "ab$cd$ef12"),
        (".env", 'A_KEY=`it\'s "q7Zk"`', 'it\'s "q7Zk"'),
        (".env", "A_KEY=q7Zk2mXp#comment", "q7Zk2mXp"),
        (".env.local", "A_KEY=${FROM_BASE}", "q7Zk2mXp9"),
        (".envrc", "export A_KEY=q7Zk2mXp; export B=2", "q7Zk2mXp"),
        (".envrc", "export B=2; export A_KEY=q7Zk2mXp", "q7Zk2mXp"),
        (".envrc", "export B=2 A_KEY='q7Zk'\\''2m'\"Xp\"", "q7Zk'2mXp"),
        (".envrc", 'if true; then\n  export A_KEY="q7Zk\\$2mXp"\nfi', "q7Zk$2mXp"),
    ],
)
def test_values_as_compose_direnv_and_node_read_them(tmp_path, name, content, value):
    write(tmp_path / ".env", "FROM_BASE=q7Zk2mXp9")
    write(tmp_path / name, content)
    assert value in learned({"SET": OTHER}, folder=tmp_path)


def test_commands_and_unset_references_are_no_values(tmp_path):
    write(tmp_path / ".envrc", "export A_KEY=`pass show shop`\nB_KEY=$(vault read shop)\nC_KEY=${UNSET}")
    assert learned(folder=tmp_path) == set()


def test_references_cannot_multiply_without_bound(tmp_path):
    lines = [f"V{n + 1}_KEY=" + f"${{V{n}_KEY}}" * 10 for n in range(12)]
    write(tmp_path / ".env", "\n".join([f"V0_KEY={SECRET}", *lines]))
    assert max(map(len, learned(folder=tmp_path))) < 100_000


def test_the_whole_repository_and_its_worktrees_from_any_folder(tmp_path):
    root, outside = tmp_path / "repo", tmp_path / "outside"
    write(root / "web/app/index.js", "")
    git(root, "init", "-q")
    git(root, "commit", "-qm", "first", "--allow-empty")
    git(root, "worktree", "add", "-q", str(outside))
    git(root, "remote", "add", "origin", f"https://me:{OTHER}@git.test/shop")
    counted = [root / ".env", root / "services/api/.env.local", outside / "deep/er/prod.env"]
    skipped = [
        root / "node_modules/x/.env",
        root / "web/vendor/.env",
        root / "py/lib/.env",
        tmp_path / ".env",
    ]
    write(root / "py/pyvenv.cfg", "")
    (root / "link").symlink_to(tmp_path)
    for path in (*counted, *skipped):
        write(path, f"A_KEY={noise(20, seed=path)}")
    for folder in (root, root / "web/app", outside):
        assert learned(folder=folder) == {OTHER, *(noise(20, seed=path) for path in counted)}


def test_new_folders_and_a_new_working_folder(tmp_path):
    (tmp_path / "first").mkdir()
    fence = redactor(folder=tmp_path / "first")
    write(tmp_path / "first/new/service/.env", f"A_KEY={SECRET}")
    fence.refresh()
    fence.work_in(write(tmp_path / "second/.env", f"B_KEY={OTHER}").parent)
    assert fence.mask(f"{SECRET} {OTHER}") == "[REDACTED:A_KEY] [REDACTED:B_KEY]"


def test_a_large_repository_holds_up_only_what_could_quote_it(tmp_path, monkeypatch):
    monkeypatch.setattr(file_search, "NEAR_FOLDERS", 2)
    monkeypatch.setattr(file_search, "MIN_PAUSE_SECONDS", 0)
    monkeypatch.setattr(file_search, "PAUSE_PER_WALK", 0)
    write(tmp_path / "a/b/c/d/.env", f"A_KEY={SECRET}")
    go_on, scandir = threading.Event(), os.scandir

    def slow(path):
        assert threading.current_thread() is threading.main_thread() or go_on.wait(60)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", slow)
    found = SecretSources({}, folder=tmp_path)
    assert not found.refresh(wait=False)
    go_on.set()
    assert found.refresh() and SECRET in found.values

    write(tmp_path / "a/b/c/e/.env", f"A_KEY={OTHER}")
    while OTHER not in found.values:
        found.refresh()
        for walk in threading.enumerate():
            if walk.name == "secret-files":
                walk.join()


def test_a_flood_in_other_folders_does_not_stop_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SECRETS", 3)
    write(tmp_path / ".env", f"A_KEY={SECRET}")
    write(tmp_path / "fixtures/.env", "".join(f"N{n}_KEY={noise(9, seed=n)}\n" for n in range(9)))
    assert SECRET in learned(folder=tmp_path)


STORES = {
    ".netrc": "machine shop.test\n  login anna\n  password @@\n",
    ".pgpass": "# why\ndb.shop.test:7000:shop:anna:@@\n",
    ".my.cnf": "[client]\npassword='@@'\n",
    ".npmrc": "//registry.test/:_authToken=@@\nregistry=https://registry.test/\n",
    ".yarnrc.yml": 'npmAuthToken: "@@"\n',
    ".pypirc": "[own]\nusername = __token__\npassword = @@\n",
    ".config/pip/pip.conf": "[global]\nindex-url = https://anna:@@@index.test/simple\n",
    ".git-credentials": "https://anna:@@@git.test\n",
    ".config/gh/hosts.yml": "git.test:\n  oauth_token: @@\n  user: anna-berg\n",
    ".aws/credentials": "[default]\naws_secret_access_key = @@\nregion = eu-west-1\n",
    ".aws/sso/cache/a.json": '{"accessToken": "@@", "region": "eu-west-1"}',
    ".config/gcloud/application_default_credentials.json": '{"refresh_token": "@@", "type": "a_user"}',
    ".azure/service_principal_entries.json": '[{"client_secret": "@@"}]',
    ".kube/config": "users:\n- name: production-admin\n  user:\n    token: @@\n",
    ".m2/settings.xml": "<server><id>internal-repo</id><password>@@</password></server>",
    ".vault-token": "@@",
    ".yarnrc": '"//registry.test/:_authToken" "@@"\n',
    ".bundle/config": '---\nBUNDLE_GEMS__SHOP__TEST: "anna:@@"\n',
    ".curlrc": 'user = "anna:@@"\n',
    ".nuget/NuGet/NuGet.Config": '<add key="ClearTextPassword" value="@@" />',
    ".config/hub": "git.test:\n- oauth_token: >-\n    @@\n",
    ".oci/config": "[DEFAULT]\npass_phrase=@@\n",
}


@pytest.mark.parametrize("value", [SECRET, "made-up-words"])
@pytest.mark.parametrize("name", STORES)
def test_credential_files_of_the_home(tmp_path, name, value):
    found = SecretSources({"HOME": str(tmp_path)})
    write(tmp_path / name, "").write_bytes(
        STORES[name].replace("@@", value).replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert found.refresh()
    assert set(found.values) == {value}


def test_what_credential_files_hold_in_base64_or_escaped(tmp_path):
    write(tmp_path / "d/config.json", json.dumps({"auths": {"registry.test": {"auth": b64(f"ci:{SECRET}")}}}))
    write(tmp_path / "k", f"users:\n- user:\n    client-key-data: {b64(pem())}\n")
    write(tmp_path / ".pgpass", "*:*:*:anna:ab\\:cd=q7Zk\n")
    write(tmp_path / "t", OTHER + "\n")
    moved = {"DOCKER_CONFIG": "d", "KUBECONFIG": "k", "AWS_WEB_IDENTITY_TOKEN_FILE": "t", "HOME": ""}
    found = learned({name: str(tmp_path / path) for name, path in moved.items()})
    assert {SECRET, OTHER, pem(), "ab:cd=q7Zk"} <= found


def test_credential_files_of_a_project(tmp_path):
    files = {
        "shop/config/master.key": "@@\n",
        "config/credentials/production.key": "@@",
        "web/.npmrc": "_authToken=@@",
        "infra/prod.auto.tfvars": 'db_password = "@@"\nregion = "eu-north-1"',
        "infra/prod.tfvars": 'api_token = "@@"',
        "secrets/db_password.txt": "@@\n",
        "config/database.yml": "production:\n  database: shop_production\n  password: @@\n",
        ".envs/.production/.postgres": "POSTGRES_USER=shop-admin\nPOSTGRES_PASSWORD=@@\n",
        ".env.d/db": "DB_PASSWORD=@@\n",
        ".gitconfig": '[http]\n\textraHeader = "Authorization: Bearer @@"\n',
        "k8s/secrets.yaml": "secret: shop-database\npassword: @@",
    }
    for name, content in files.items():
        write(tmp_path / name, content.replace("@@", noise(32, seed=name)))
    assert learned(folder=tmp_path) == {noise(32, seed=name) for name in files}


@pytest.mark.parametrize(
    "variable",
    [
        ("AWS_BEARER_TOKEN_BEDROCK", "@@"),
        ("ANTHROPIC_FOUNDRY_API_KEY", "@@"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: platform-tools\nX-Gateway-Key: @@"),
        ("ANTHROPIC_CUSTOM_HEADERS", "Proxy-Authorization: Bearer @@\\nX-Team: platform-tools"),
        ("OPENAPI_MCP_HEADERS", '{"Authorization": "Bearer @@", "X-Team": "platform-tools"}'),
        ("OTEL_EXPORTER_OTLP_HEADERS", "team=platform-tools,Authorization=Bearer%20@@"),
    ],
)
@pytest.mark.parametrize("value", [SECRET, "made-up-words"])
def test_credentials_of_providers_and_gateways(variable, value):
    assert learned({variable[0]: variable[1].replace("@@", value)}) == {value}


def test_claudes_settings_servers_and_login(tmp_path):
    home, root, managed = tmp_path / "home", tmp_path / "repo", tmp_path / "managed"
    write(root / ".git/HEAD", "")
    write(root / "web/index.js", "")
    values = []

    def new():
        values.append(noise(24, seed=len(values)))
        return values[-1]

    def servers():
        local = {"args": ["serve", "--api-key", new(), f"--token={new()}", "--log-level", "everything"]}
        local["env"] = {"SHOP_TOKEN": new(), "LICENCE": new(), "MODE": "read-and-write"}
        remote = {"url": f"https://mcp.test/v1/{new()}/stream?api_key={new()}", "type": "streamable-http"}
        remote["headers"] = {
            "Authorization": f"Bearer {new()}",
            "X-Shop": new(),
            "Accept": "application/json",
        }
        return {"mcpServers": {"local": local, "remote": remote}}

    for path in (
        home / ".claude/settings.json",
        root / ".claude/settings.local.json",
        managed / "managed-settings.json",
    ):
        write(path, json.dumps({"env": {"A_TOKEN": new()}}))
    for path in (root / ".mcp.json", tmp_path / "given.json", managed / "managed-mcp.json"):
        write(path, json.dumps(servers()))
    write(
        home / ".claude.json", json.dumps(servers() | {"primaryApiKey": new(), "projects": {"/x": servers()}})
    )
    write(home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": {"refreshToken": new()}}))
    by_reference = {"mcpServers": {"x": {"headers": {"Authorization": "Bearer ${PLAIN}"}}}}
    environ = {"HOME": str(home), "PLAIN": new()}
    given = [json.dumps(servers()), str(tmp_path / "given.json"), json.dumps(by_reference)]
    claude = ClaudeSecrets(environ, ["--mcp-config", *given, "--model", "x"], managed=managed)
    found = SecretSources(
        environ, folder=root / "web", more_variables=claude.variables(), agent_files=claude.files
    )
    assert set(found.values) == set(values)

    write(root / ".mcp.json", f'{{"mcpServers": {{"x": {{"env": {{"A_TOKEN": "{new()}",}}}}}}}}')
    assert found.refresh() and values[-1] in found.values
