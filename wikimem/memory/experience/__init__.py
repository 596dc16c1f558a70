"""Experience that agents share: insights, tasks and their steps."""
