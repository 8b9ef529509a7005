"""Inputs as DataFrames. The readers and the rules are those of `io.inputs`, so the rows are the same as in process."""
