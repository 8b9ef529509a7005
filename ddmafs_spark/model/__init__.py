"""A fitted model: what it holds and how it labels text."""
