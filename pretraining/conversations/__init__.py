"""Conversations with model-labelled questions, on which the weights of turns are fitted."""
