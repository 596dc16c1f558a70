"""The wiki that an agent keeps: whole pages, written within the folders that allow it."""
