"""Language: scripts, folding, words, sentences, numbers and dates."""
