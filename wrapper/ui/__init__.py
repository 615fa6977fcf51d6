"""`ccw ui`: one page for all sessions. Its server is a client of each session's API."""
