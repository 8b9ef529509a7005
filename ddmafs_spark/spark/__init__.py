"""Sessions, distributed rows and the engines that run a sweep."""
