"""claude's words in the inputs of its tools and in its records, each under ccw's word for what it means.

The page loads VOCABULARY as a script, and draws edits, commands, plans and to-do lists by it. So events carry
nothing extra for the page, and a field that claude renames changes none of the page's files.
"""

from wrapper.transcript.records.authorship import INTERRUPTED

COMMAND = "command"
PATH_FIELDS = ("file_path", "path", "notebook_path")

VOCABULARY = {
    "FIELD": {
        "path": "file_path",
        "content": "content",
        "before": "old_string",
        "after": "new_string",
        "everywhere": "replace_all",
        "edits": "edits",
        "notebook": "notebook_path",
        "cell": "new_source",
        "command": COMMAND,
        "purpose": "description",
        "prompt": "prompt",  # of a call that a model answers
        "plan": "plan",
        "planPath": "planFilePath",
    },
    "RECORD": {
        "apiError": "api_error",  # the subtype of a record that the page draws as a failure
        "interrupted": INTERRUPTED,  # how the note starts that claude leaves after Escape
    },
    "MODES": {
        "default": "Asks first",
        "manual": "Asks first",
        "plan": "Plans only",
        "acceptEdits": "Accepts edits",
        "auto": "Auto mode",
        "dontAsk": "Denies unless allowed",
        "bypassPermissions": "Bypasses permissions",
    },
    "TODO": {
        # One tool sets the whole list.
        "list": "todos",
        "text": "content",
        "status": "status",
        # Others add or update one item, and the result of adding one gives its id.
        "toolPrefix": "Task",
        "id": "taskId",
        "subject": "subject",
        "idInResult": r"#(\w+)",
        # The values of `status`.
        "open": "pending",
        "begun": "in_progress",
        "done": "completed",
    },
}
