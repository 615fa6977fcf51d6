"""What `ccw approve` and `ccw deny` share: finding the request that waits, and putting it in words."""

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.options import not_empty
from wrapper.client.api import Client
from wrapper.protocol.bodies import OpenApproval
from wrapper.text import display
from wrapper.text.escaping import neutralise

id_option = click.option(
    "--id", "wanted", callback=not_empty, metavar="ID", help="Which request; its start is enough."
)


def waiting(client: Client, wanted: str) -> list[OpenApproval]:
    if found := [a for a in client.approvals() if a.id.startswith(wanted)]:
        return found
    if wanted:
        raise CcwError(f"{client.name}: no open request has the id {wanted!r}")
    if client.describe().activity == "dialog":
        raise CcwError(f"{client.name} shows a dialog that only `ccw attach {client.name}` can answer")
    raise CcwError(f"{client.name}: nothing waits for approval")


def the_one_waiting(client: Client, wanted: str) -> OpenApproval:
    found = waiting(client, wanted)
    if len(found) > 1:
        click.echo("\n".join(f"{a.id[:8]}  {in_short(a)}" for a in found), err=True)
        raise SettingError(f"{len(found)} requests wait; choose one with --id")
    return found[0]


def in_short(approval: OpenApproval) -> str:
    what = f": {approval.summary}" if approval.summary else ""  # which a stream policy can withhold
    return display.clip(display.one_line(approval.tool + display.uses_secrets(approval.secrets) + what), 200)


def in_full(approval: OpenApproval) -> str:
    text = neutralise(display.request_text(approval.kind, approval.input))
    if approval.rule:
        text += f"\n--always allows {display.one_line(approval.rule)}"
    if approval.rule_effect:
        text += f"\n  {display.one_line(approval.rule_effect)}"
    if approval.save_effect:
        text += f"\n--always --save keeps it\n  {display.one_line(approval.save_effect)}"
    heading = f"{display.one_line(approval.tool)} ({approval.id[:8]}){display.uses_secrets(approval.secrets)}"
    return heading + f"\n{text}".replace("\n", "\n  ")
