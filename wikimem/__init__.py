"""Search a folder of linked Markdown with a small graph model."""
