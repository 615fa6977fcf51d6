"""The Markdown parser, with no browser."""

import random
import re

import pytest

from wrapper.ui.markdown import tree_of
from wrapper.ui.syntax import tokens_of


def texts(nodes):
    for node in nodes:
        if isinstance(node, str):
            yield node
        else:
            yield from (node.get(key, "") for key in ("info", "text"))
            yield from (text for _, text in node.get("tokens", []))
            yield from texts(node.get("children", []))


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `a | b` | c |", ["a | b", "c"]),
        (r"| `a \| b` | ``|`` |", ["a | b", "|"]),
        ("| a | b | c | d |", ["a", "b | c | d"]),
        ("a | `b|c`", ["a", "b|c"]),
        ("| ` | b |", ["`", "b"]),
    ],
)
def test_a_table_keeps_its_cells_whole(row, cells):
    [table] = tree_of(f"| x | y |\r\n|---|---|\r\n{row}\r\n")
    [body_row] = table["children"][1]["children"]
    assert ["".join(texts([cell])) for cell in body_row["children"]] == cells


def test_no_word_is_dropped():
    rng = random.Random(3)
    marks = [
        "\n",
        "\n\n",
        "|",
        "|-|-|\n",
        "`",
        "```",
        "[",
        "](",
        ")",
        "]: ",
        '"',
        "!",
        "<!--",
        "> ",
        "- ",
        "*",
        " ",
    ]
    samples = [
        "> " * 200 + "w1x",
        "- " * 200 + "w1x",
        "*a " * 2000 + "w1x" + " a*" * 2000,
        "[w1x]: w2x",
        "[](w1x 'w2x')",
    ]
    samples += ["".join(rng.choice([*marks, *[f"w{n}x"] * 6]) for n in range(30)) for _ in range(500)]
    for text in samples:
        shown = "".join(texts(tree_of(text)))
        assert re.findall(r"w\d+x", shown) == re.findall(r"w\d+x", text), text


def test_the_route_refuses_what_is_no_list_of_short_texts(ui):
    assert ui.http.post("/api/markdown", json=["- [x] a"]).text.count("☑ a") == 1
    for body in ({}, [1], ["x" * 60_001]):
        assert ui.http.post("/api/markdown", json=body).status_code == 400


def test_br_breaks_a_line_in_a_table_and_is_text_elsewhere():
    shown = "".join(texts(tree_of("| x |\n|---|\n| a<br>b `<br>` |\n\nc<br>d")))
    assert "a\nb <br>" in shown and "c<br>d" in shown


def test_each_table_has_its_own_number_of_columns():
    tables = tree_of(
        "| x | y |\n|-|-|\n| a | b | c |\n\n| z |\n|-|\n| d | e |\n\n> | z |\n> |-|\n> | f | g |"
    )
    assert [text for text in texts(tables) if text] == ["x", "y", "a", "b | c", "z", "d | e", "z", "f | g"]


def node(tag, *children, **more):
    return {"tag": tag, "children": list(children), **more}


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("a\nb  \nc", ["a", "\n", "b", "\n", "c"]),
        ("**a** ~~b~~ `c`", [node("strong", "a"), " ", node("s", "b"), " ", {"tag": "code", "text": "c"}]),
        ("<b>a</b>", ["<b>a</b>"]),
        ("[a](/ü 'b')", ["a", " ", {"tag": "address", "text": "(/ü b)"}]),
        ("<http://a.test/%41>", [{"tag": "address", "text": "http://a.test/%41"}]),
        ("![a](b.png)", ["![a](b.png)"]),
    ],
)
def test_a_paragraphs_nodes_show_every_address_and_load_nothing(text, inside):
    assert tree_of(text) == [node("p", *inside)]


def test_a_list_keeps_its_first_number_and_its_ticks():
    items = [node("li", node("p", words)) for words in ("☐ a", "☑ b", "c [x] d")]
    assert tree_of("3. [ ] a\n4. [X] b\n5. c [x] d") == [node("ol", *items, start="3")]


def test_a_column_keeps_its_alignment():
    [table] = tree_of("| x | y | z |\n|-:|:-:|-|")
    [heading] = table["children"][0]["children"]
    assert [cell.get("align") for cell in heading["children"]] == ["right", "center", None]


@pytest.mark.parametrize("info", ["py title=a", "py,run", "py:a.py", "py{1}"])
def test_the_first_word_of_a_fence_is_its_language(info):
    assert tree_of(f"```{info}\nif a: pass\n```") == [
        {"tag": "pre", "info": info, "tokens": tokens_of("if a: pass", "py")}
    ]
