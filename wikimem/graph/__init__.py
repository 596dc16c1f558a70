"""Pages to words, entities, mentions and typed edges."""
