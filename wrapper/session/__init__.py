"""One supervised claude: its turns, its approvals and its lifetime."""
