"""Gets prompts, attachments and keys into claude's input box."""
