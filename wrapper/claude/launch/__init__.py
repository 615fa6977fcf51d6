"""What it takes to start claude: its command line, its settings, and the dialogs that would stop it."""
