"""The page's numbers, held to the terminal's examples."""

from tests.text.test_formats import EXAMPLES

WRITE_ALL = """async (examples) => {
  const format = await import("./model/format.js");
  const write = ([name, pairs]) => [name, pairs.map(([number]) => [number, format[name](number)])];
  return Object.fromEntries(Object.entries(examples).map(write));
}"""


def test_the_page_writes_the_shared_examples(page, ui):
    page.goto(ui.link)
    assert page.evaluate(WRITE_ALL, EXAMPLES) == EXAMPLES
