"""Frozen, validated settings. Each is declared once; flags, TOML keys and Params derive from it."""
