"""`ddmafs assign` for spark-submit. It takes the same flags."""

import sys

from ddmafs_spark.cli import main

if __name__ == "__main__":
    main(["assign", *sys.argv[1:]])
