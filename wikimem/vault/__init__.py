"""Files to pages: discovery, front matter, links and passages."""
