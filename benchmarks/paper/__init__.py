"""The experiments of Yan et al. 2017, section 5, for both methods."""
