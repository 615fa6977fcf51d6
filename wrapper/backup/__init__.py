"""Keeps a session in an object store, so that it can go on when its machine is lost.

Each write is one whole archive, under the next number. A number can be written only once. So of two processes
with one name, the first to write a number goes on, and the other learns that it has been replaced.

    sealing.py       encrypts an archive, and says which format it has
    bucket.py        the numbered archives in the store
    archive.py       what an archive holds
    conversation.py  claude's transcript, and how it moves to another path
    repositories.py  a repository's branches, commits and index
    packs.py         makes a git pack
    receipt.py       what this disk remembers of the backup
    packer.py        makes an archive of the session as it is; work_packer.py does git's part
    restorer.py      checks an archive against this disk, and unpacks it; work_restorer.py does git's part
    takeover.py      the start: goes on from the backup or from the disk, whichever is newer
    task.py          lets a `--once` run go on with a task that was cut off
    writer.py        when to write, and what must wait for a write

It needs the `backup` extra, and nothing here is imported unless CCW_BACKUP_URL is set.
"""
