"""`backlog`: where events are waiting, for how long, and why."""
