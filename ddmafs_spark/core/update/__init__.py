"""Folding a batch into a fit, from the fit's counts and without its texts."""
