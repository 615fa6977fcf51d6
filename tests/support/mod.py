import json
import re

# Dear enough that side calls, such as a title, vanish beside it.
DEAR = {"usage": {"input_tokens": 100_000, "output_tokens": 20_000}}
LOOP = {"tools": [{"name": "Bash", "input": {"command": "echo step >> steps"}}], **DEAR}


def own_figure(agent):
    """What claude's /cost shows."""
    return float(re.search(r"cost: +\$([\d.]+)", agent.ask(command="/cost")["finalText"])[1])


def metric(agent, name):
    return float(re.search(rf"^{name} (\S+)$", agent.api.get("/metrics").text, re.MULTILINE)[1])


def users_mod(agent, code):
    """Returns claude's arguments for a mod of the user's own."""
    folder = agent.root / "theirs"
    for name, text in {
        ".claude-plugin/plugin.json": '{"name": "theirs"}',
        "hooks/hooks.json": '{"modules": ["./register.js"]}',
        "hooks/register.js": f"export function register(on) {{ {code} }}",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return ["--plugin-dir", str(folder)]


def without_mods(agent):
    """A claude that drops ccw's --plugin-dir, which to ccw is what a policy against mods looks like."""
    launcher = agent.root / "claude"
    real = agent.env["CCW_CLAUDE"]
    launcher.write_text(f'#!/bin/sh\n[ "$1" = --plugin-dir ] && shift 2\nexec {real} "$@"\n')
    launcher.chmod(0o755)
    return {"CCW_CLAUDE": str(launcher)}


def sent_to_model(agent):
    return json.dumps(list(agent.model.requests))
