"""Labelled rows to the tables that describe the clusters."""
