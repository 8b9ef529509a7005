"""The adaptive model: its prior, its posterior means, and one exact Gibbs sweep."""
