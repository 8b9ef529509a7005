"""Raw text to terms."""
