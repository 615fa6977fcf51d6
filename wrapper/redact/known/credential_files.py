"""The files in which common tools keep credentials, and the credentials in them."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from wrapper.redact.base64_text import decoded
from wrapper.redact.known.variables import MIN_LENGTH, Named, is_ordinary, looks_as_claimed, url_secrets
from wrapper.redact.names import Claim, claim_of, claim_of_file, word_set
from wrapper.redact.patterns import Lazy

_IN_HOME = """
    .netrc _netrc .pgpass .pg_service.conf .my.cnf .npmrc .yarnrc.yml .pypirc .pip/pip.conf .git-credentials
    .gitconfig .aws/credentials .aws/config .aws/sso/cache/*.json .aws/cli/cache/*.json .s3cfg .boto
    .azure/msal_token_cache.json .azure/service_principal_entries.json .azure/accessTokens.json .kube/config
    .docker/config.json .vault-token .terraformrc .terraform.d/credentials.tfrc.json .cargo/credentials.toml
    .gem/credentials .bundle/config .m2/settings.xml .gradle/gradle.properties .composer/auth.json
    .databrickscfg .cache/huggingface/token .yarnrc .dockercfg .cargo/credentials .nuget/NuGet/NuGet.Config
    .curlrc .oci/config .kaggle/kaggle.json .fly/config.yml .pulumi/credentials.json
"""
_IN_CONFIG = """
    pip/pip.conf git/credentials git/config gh/hosts.yml glab-cli/config.yml containers/auth.json
    gcloud/application_default_credentials.json gcloud/legacy_credentials/*/adc.json helm/repositories.yaml
    helm/registry/config.json rclone/rclone.conf pypoetry/auth.toml composer/auth.json doctl/config.yaml
    uv/uv.toml hub hcloud/cli.toml netlify/config.json .wrangler/config/default.toml
"""
# Variables that name such a file, or the folder that it is in.
_MOVED_BY = {
    **dict.fromkeys(
        word_set(
            "NETRC PGPASSFILE PGSERVICEFILE NPM_CONFIG_USERCONFIG PIP_CONFIG_FILE GIT_CONFIG_GLOBAL "
            "KUBECONFIG AWS_CONFIG_FILE GOOGLE_APPLICATION_CREDENTIALS REGISTRY_AUTH_FILE"
        ),
        "",
    ),
    "DOCKER_CONFIG": "config.json",
    "CLOUDSDK_CONFIG": "application_default_credentials.json",
    "AZURE_CONFIG_DIR": "msal_token_cache.json",
    "GH_CONFIG_DIR": "hosts.yml",
    "CARGO_HOME": "credentials.toml",
}
_IN_PROJECT = word_set(
    ".netrc .pgpass .my.cnf .npmrc .yarnrc.yml .pypirc pip.conf .git-credentials .dockerconfigjson "
    ".vault_pass .vault_pass.txt .vault-password .vault-token kubeconfig kubeconfig.yaml master.key "
    "service-account.json local_secret.txt .yarnrc .gitconfig"
)
# These hold ordinary settings too, so a value must also look like a credential.
_MIXED = word_set(
    "auth.json credentials.json gradle.properties local.properties local.settings.json secrets.json "
    "secrets.toml secrets.yaml secrets.yml .secrets secrets database.yml key.properties keystore.properties "
    "prod.secret.exs"
)
_IN_FOLDER = {"credentials": ".key", ".kube": "config", ".docker": "config.json", ".aws": "credentials"}
_ENDINGS = (*_IN_FOLDER.values(), ".tfvars")
_ENV_FOLDER = Lazy(r"/\.env(?:s|\.d)(?:/[^/]+)?$")  # one file of variables for each service

# The value may be in a field of its own, in a YAML block, or after a scheme such as Bearer.
_SETTING = Lazy(
    r"""(?<![\w.-])([\w.-]++)(?:"?\s++value[=:] ?|["']?[ \t]*[=:][ \t]*(?:[|>]-?\s++)?|>|" )"""
    r"""(?=("(?:[^"\\\n]|\\.)*+"|'[^'\n]*'|[^\s<]{1,8192}+))"""
)
_SCHEME = Lazy(r"(?i)\b(bearer|basic) ([\w+/.~=-]{12,})")
# `user:password`, as Bundler, Yarn and curl keep it.
_LOGIN = Lazy(r"""(BUNDLE_\w+__\w+|npmAuthIdent|user)[ :=]+["']?[\w.@-]+:([^\s"'/]+)""")
_IS_NETRC = Lazy(r"(?m)^[ \t]*(?:machine\s+[^\s=:]|default\s+(?:login|password)\s)")
_NETRC = Lazy(r"""(?<!\S)(?:password|account)\s+("(?:[^"\\]|\\.)*+"|\S+)""")
_PGPASS = Lazy(r"(?m)^(?:\[[\w:]++\]|(?:[^:\\\n]|\\.)*+):(?:\d+|\*):(?:(?:[^:\\\n]|\\.)*+:){2}([^\r\n]+)")


def of_home(environ: Mapping[str, str], watch: Callable[[Path], object]) -> Iterator[Path]:
    """Where the files would be. Most do not exist."""
    home = environ.get("HOME", "")
    config = environ.get("XDG_CONFIG_HOME", "")
    if home:
        yield from _in_folder(home, _IN_HOME.split(), watch)
    if config or home:
        yield from _in_folder(config or f"{home}/.config", _IN_CONFIG.split(), watch)
    for name, value in environ.items():
        if is_named_by(name):
            paths = (path for path in value.split(os.pathsep) if path and not path.startswith("/dev/"))
            yield from (Path(path, _MOVED_BY.get(name, "")).absolute() for path in paths)


def _in_folder(folder: str, names: list[str], watch: Callable[[Path], object]) -> Iterator[Path]:
    """A name may have a `*` in it."""
    if not watch(Path(folder)):
        return
    present = _entries(folder)
    for name in names:
        if name.partition("/")[0] not in present:
            continue
        fixed, star, _ = name.partition("*")
        if not star:
            yield Path(folder, name)
        elif watch(Path(folder, fixed)):
            yield from sorted(Path(folder).glob(name))


def _entries(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def is_named_by(variable: str) -> bool:
    # Such as AWS_SHARED_CREDENTIALS_FILE, AWS_WEB_IDENTITY_TOKEN_FILE and DB_PASSWORD_FILE.
    is_secret = variable.endswith("_FILE") and claim_of(variable.removesuffix("_FILE")) >= Claim.SECRET
    return is_secret or variable.upper() in _MOVED_BY


def is_store(folder: str, name: str) -> bool:
    """For a file of a project."""
    if name in _IN_PROJECT or name in _MIXED:
        return True
    if "/.env" in folder and _ENV_FOLDER.search(folder):
        return True
    if folder.endswith("/secrets"):  # as compose mounts them
        return claim_of_file(name) >= Claim.SECRET or name.endswith(".tfvars")
    return name.endswith(_ENDINGS) and name.endswith(_IN_FOLDER.get(os.path.basename(folder), ".tfvars"))


def secrets_in(file: str, text: str) -> Iterator[Named]:
    for name, value in _candidates(file, text):
        # Docker, npm and Kubernetes keep a login or a key in base64.
        plain = decoded(value.encode(errors="replace")).decode()
        password = plain.partition(":")[2] if name.endswith("auth") else plain
        secrets = [password] if "\n" in plain else [value, password]
        for secret in secrets:
            if len(secret) >= MIN_LENGTH and not is_ordinary(name, secret):
                yield name, secret


def _candidates(file: str, text: str) -> Iterator[Named]:
    if re.fullmatch(r"[^\s:=\[{<#;]+=*\s*", text):  # A file of one value, such as a master key.
        yield file, text.strip()
        return
    yield from ((file, secret) for secret in url_secrets(text))
    in_netrc = _NETRC.findall(text) if _IS_NETRC.search(text) else []
    for secret in [*in_netrc, *_PGPASS.findall(text)]:
        yield file, secret.strip('"')
        yield file, re.sub(r"\\(.)", r"\1", secret.removeprefix('"').removesuffix('"'))
    for scheme, secret in _SCHEME.findall(text):
        if looks_as_claimed(secret, Claim.SECRET):
            yield f"{scheme}_auth", secret
    yield from _LOGIN.findall(text)
    yield from _secret_settings(text, is_mixed=file in _MIXED or file.endswith(".tfvars"))


def _secret_settings(text: str, *, is_mixed: bool) -> Iterator[Named]:
    for name, written in _SETTING.findall(text):
        claim = claim_of(name)
        if claim and not written.startswith(("{", "[")):
            value = _unquoted(written)
            is_sure = claim >= Claim.SECRET or name.endswith(("auth", "key-data"))
            if (is_sure and not is_mixed) or "PRIVATE KEY" in value or looks_as_claimed(value, claim):
                yield name, value


def _unquoted(written: str) -> str:
    with contextlib.suppress(ValueError):
        if written[0] == '"':
            return str(json.loads(written)).strip()
    return written.strip("\"'")
