"""What users see: events, turns, approvals and requests."""
