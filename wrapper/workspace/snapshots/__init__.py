"""Snapshots of a working tree, and from them the change that each turn made.

A snapshot is a git tree, kept in a repository of the session's own. Whatever happens to the files that is not
the agent's work, such as a person's edit or what a rebase brings, is a *move* from one tree to another. Moves
are carried over into the tree that a change starts from, and so they drop out of the comparison.

    store.py      the session's repository, and its bound
    listing.py    which files git does not ignore
    scanner.py    takes a snapshot
    trees.py      compares, edits and merges trees, with line_merge.py for one file
    arrivals.py   the moves that other people's commits make
    ledger.py     what is remembered of each turn
    standing.py   the commits and the staged files that go with a turn's last snapshot
    album.py      puts these together for one session

file_changes.py goes the other way, and brings a working tree to a snapshot.
"""
