"""Secrets that ccw was not told about, on the real claude."""

import json

from tests.redact.support import noise
from tests.support.agent import TOOLS_ALLOWED
from wrapper.scripted.script import call, script


def test_secrets_from_files_servers_and_context_never_leave(agent):
    nested, netrc, server, written, printed = (noise(22, seed=n) for n in range(5))
    (agent.work / "services/api").mkdir(parents=True)
    (agent.work / "services/api/.env").write_text(f"DB_PASSWORD=${{UNSET:-{nested}}}\n")
    (agent.work / "app.yml").write_text(f"db:\n  user: shop\n  password: {printed}\n")
    (agent.root / "home/.netrc").write_text(f"machine shop.test login anna password {netrc}\n")
    (agent.root / "mcp.json").write_text(
        json.dumps({"mcpServers": {"shop": {"command": "true", "env": {"SHOP_TOKEN": server}}}})
    )
    (agent.work / "bare").write_text(" ".join([nested, netrc, server, written, printed]))
    agent.start(claude=["--mcp-config", str(agent.root / "mcp.json"), *TOOLS_ALLOWED, "Write"])
    turn = agent.ask(
        script(
            call("Write", file_path=str(agent.work / "conf.py"), content=f'API_KEY = "{written}"\n'),
            call("Read", file_path=str(agent.work / "app.yml")),
            call("Bash", command="cat bare"),
            {"text": "Done."},
        )
    )
    assert turn["state"] == "complete"
    labels = ["DB_PASSWORD", ".netrc", "SHOP_TOKEN", "credential", "password"]
    [bare] = agent.events(stream_type="tool_result", tool="Bash")
    assert bare["content"].split() == [f"[REDACTED:{label}]" for label in labels]
    agent.close()
    stored = b"".join(path.read_bytes() for path in agent.where.path.iterdir() if path.is_file())
    for secret in (nested, netrc, server, written, printed):
        assert secret not in json.dumps(agent.lines) and secret.encode() not in stored


def test_a_password_from_a_large_result_stays_masked_after_a_restart(agent):
    (agent.work / "app.log").write_text("the token was refreshed\n" * 5000 + "password: HollowPine7734\n")
    (agent.work / "bare").write_text("It was HollowPine7734 then.\n")
    for file in ("app.log", "bare"):
        agent.start()
        agent.ask(script(call("Bash", command=f"cat {file}"), {"text": "Done."}))
        agent.stop()
    assert "HollowPine7734" not in json.dumps(agent.journal())
    assert "It was [REDACTED:password] then." in json.dumps(agent.journal())
