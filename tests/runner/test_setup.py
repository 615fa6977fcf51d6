"""What a session keeps of its set-up."""

from tests.support.agent import until


def test_what_the_set_up_printed_is_stored_masked(agent):
    agent.start("--setup", "echo installed; echo password=Winter.Harbor42")
    until(lambda: agent.events(action="setup_end"))
    texts = [event["text"] for event in agent.events(action="setup_end")]
    assert texts == ["installed\npassword=[REDACTED:password]"]
