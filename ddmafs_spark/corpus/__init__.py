"""Rows of text to a vocabulary and blocks of word counts, wherever the rows live."""
