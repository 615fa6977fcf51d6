"""All that ccw asks of git: the branch, a worktree for an agent, and what has changed."""
