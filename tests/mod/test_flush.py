"""A turn's result does not wait for the timer on which claude writes its transcript."""

from tests.mod.support import users_mod
from tests.support.agent import TOOLS_ALLOWED, until


def test_claude_has_written_the_whole_turn_once_the_mod_has_made_it_look_for_a_subagent(agent):
    code = """on("session.messages", async ($, e, next) => {
        const found = await next(e);
        await $.fs.write("written", await $.fs.read((await $.session.info()).transcriptPath));
        return found;
    });"""
    agent.start(claude=[*TOOLS_ALLOWED, *users_mod(agent, code)]).ask("hello")
    copy = agent.work / "written"
    until(lambda: copy.exists() and "turn_duration" in copy.read_text(), "the turn's last record")
