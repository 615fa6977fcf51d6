from wrapper.base.recent import Recent


def test_the_key_that_was_set_longest_ago_is_forgotten():
    recent = Recent(2)
    for value, key in enumerate("abac"):
        recent[key] = value
    assert list(recent.items()) == [("a", 2), ("c", 3)]
