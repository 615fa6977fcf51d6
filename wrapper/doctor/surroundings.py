"""Checks of the person's own set-up. Each says what it saw, or raises CcwError with the cause."""

from collections.abc import Mapping
from pathlib import Path
from urllib.request import getproxies

from wrapper.base.cpu import need_x86_64_v2
from wrapper.base.errors import CcwError
from wrapper.claude.launch import blockers, sandbox
from wrapper.claude.launch.consent import Withheld
from wrapper.claude.settings import ClaudeSettings
from wrapper.config.settings import read_settings


def machine(environ: Mapping[str, str]) -> str:
    need_x86_64_v2()
    own = read_settings(environ, {})
    if (needed := own.needing_mod()) and not own.mod:
        raise CcwError(f"{needed} needs the mod, which CCW_MOD turns off")
    for name, url in (
        ("CCW_CALLBACK_URL", own.callback_url),
        ("CCW_APPROVAL_URL", own.approval_url),
        ("CCW_OIDC_ISSUER", own.oidc_issuer),
    ):
        if url and not _has_route(url):
            raise CcwError(f"the proxy for {name} is not an http, https or socks5 URL")
    return "the CPU, ccw's own settings and the proxy variables are usable"


def settings(found: ClaudeSettings) -> str:
    if problems := blockers.problems(found):
        raise CcwError("; ".join(problems))
    facts = ["nothing turns hooks or the transcript off", f"claude's files are in {found.home.config}"]
    unconfined = sandbox.check(found)
    if unconfined:
        facts.append(unconfined)
    elif found.sandboxed:
        facts.append("the sandbox is on")
    return "; ".join(facts)


def project(found: ClaudeSettings, folder: Path) -> str:
    notices = Withheld(found, folder).notices()
    return (
        f"when unattended, {'; '.join(notices)}" if notices else "no MCP server or import waits for consent"
    )


def _has_route(url: str) -> bool:
    import httpx

    from wrapper.sinks.proxies import proxy_for

    try:
        if proxy := proxy_for(httpx.URL(url), getproxies()):
            httpx.Proxy(proxy)
    except (ValueError, httpx.InvalidURL):
        return False
    return True
