"""Small tools that know nothing of claude or of sessions."""
