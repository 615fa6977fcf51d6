#!/bin/sh
# A user's own hook. It does what a word in brackets, in the prompt, command or answer, tells it to.
case "$1 $(cat)" in
  UserPromptSubmit*"(slow-prompt)"* | Stop*"(slow-stop)"* | SubagentStop*"(slow-stop)"*)
    sleep 1.3 ;;
  UserPromptSubmit*"(refuse-prompt)"* | Stop*"(block-stop)"* | SubagentStop*"(block-stop)"*)
    echo "The hook objects." >&2; exit 2 ;;
  Stop*"(halt-stop)"* | PreToolUse*"(halt-before)"* | PostToolUse*"(halt-after)"*)
    echo '{"continue": false, "stopReason": "The hook halts the work."}' ;;
esac
