"""The search for topics: soft assignment, births, merges and levels."""
