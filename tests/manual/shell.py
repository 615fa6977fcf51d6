"""Reads a shell example without running it, and checks each command against what the project offers."""

import json
import re
import shlex
import shutil
import subprocess
from itertools import dropwhile, pairwise
from urllib.parse import urlsplit

import click
import jsonschema_rs
import msgspec
import yaml

from tests.support.paths import PROJECT
from wrapper import __version__
from wrapper.api.operations import OPERATIONS
from wrapper.cli.group import ccw
from wrapper.config.settings import TABLE
from wrapper.config.variables import variable

SETTINGS = {variable(name): name for name in TABLE}
CHART = PROJECT / "deploy/chart"
# Only the shell's syntax is checked for these.
OTHER_PROGRAMS = "claude echo eval events export git grep pip pipx python tail test trap unset { }"


def commands_in(script):
    script = re.sub(r"(?m)\\\n|(^| )#.*", " ", script)
    lexer = shlex.shlex(script, posix=True, punctuation_chars="|&;()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " ", True, ""
    command = []
    for word in lexer:
        if word in ("<", ">"):
            next(lexer)
        elif word.strip("|&;()\n"):
            command.append(word)
        elif command:
            yield command
            command = []
    if command:
        yield command


def check_script(script):
    subprocess.run(["bash", "-n", "-c", script], check=True)
    for command in commands_in(script):
        check_command(command)


def check_command(words):
    for name, _, value in (word.partition("=") for word in words if re.match(r"CCW_\w+=", word)):
        check_setting(SETTINGS[name], value)
    if words := list(dropwhile(re.compile(r"\w+=").match, words)):
        program, *arguments = words
        if program not in OTHER_PROGRAMS.split():
            PROGRAMS[program](arguments)


def check_setting(name, value):
    if "$" not in value:
        TABLE[name]["parse"](value)


def check_ccw(arguments):
    name, *rest = arguments
    with ccw.get_command(click.Context(ccw), name).make_context(name, rest) as parsed:
        for name, value in parsed.params.items():
            if name in TABLE and isinstance(value, str):
                check_setting(name, value)


def check_docker(arguments):
    image = f"ccw:{__version__}"
    assert image in arguments, "the example must name this release's image"
    check_ccw(["run", *arguments[arguments.index(image) + 1 :]])


def check_kubectl(arguments):
    if "--" in arguments:
        check_command(arguments[arguments.index("--") + 1 :])


def check_chart_values(values):
    schema = json.loads((CHART / "values.schema.json").read_text())
    jsonschema_rs.validate(schema, default_values() | values)
    for entry in values.get("env", []):
        check_command([f"{entry['name']}={entry['value']}"])


def default_values():
    return yaml.safe_load((CHART / "values.yaml").read_text())


def check_helm(arguments):
    values = default_values()
    settings = ",".join(value for flag, value in pairwise(arguments) if flag == "--set")
    for path, text in re.findall(r"([\w.]+)=(\{.*?\}|[^,]*)", settings):
        *parents, key = path.split(".")
        place = values
        for parent in parents:
            place = place[parent]
        assert key in place, path
        place[key] = text[1:-1].split(",") if text.startswith("{") else yaml.safe_load(text)
    check_chart_values(values)


def check_make(targets):
    rules = "".join((PROJECT / name).read_text() for name in ("Makefile", "deploy/targets.mk"))
    assert set(targets) <= set(re.findall(r"(?m)^([\w-]+):", rules))


def check_curl(arguments):
    [path] = (urlsplit(word).path for word in arguments if word.startswith("http"))
    [methods] = (
        methods
        for route, methods in OPERATIONS.items()
        if re.fullmatch(re.sub("{.*?}", "[^/]+", route), path)
    )
    if body := dict(pairwise(arguments)).get("--json"):
        msgspec.json.decode(body, type=methods["POST"].body)
    else:
        assert "GET" in methods


def check_jq(arguments):
    if shutil.which("jq"):
        subprocess.run(["jq", "-n", f"empty | ({arguments[-1]})"], check=True)


PROGRAMS = {
    "ccw": check_ccw,
    "curl": check_curl,
    "docker": check_docker,
    "helm": check_helm,
    "jq": check_jq,
    "kubectl": check_kubectl,
    "make": check_make,
}
