"""Takes examples out of the manual, so that tests run them as they are written."""

import re

from tests.support.paths import PROJECT


def example(page, heading, language):
    """The first code block in that language below that heading."""
    text = (PROJECT / page).read_text()
    _, below = re.split(rf"(?m)^#+ {re.escape(heading)}$", text)
    return re.search(rf"```{language}\n(.*?)```", below, re.DOTALL)[1]
