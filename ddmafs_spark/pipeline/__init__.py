"""Fit, assign, update and edit, each once, as steps over `Rows`. Nothing here knows where the rows live."""
