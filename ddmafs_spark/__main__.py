"""`python -m ddmafs_spark`."""

from ddmafs_spark.cli import main

if __name__ == "__main__":
    main()
