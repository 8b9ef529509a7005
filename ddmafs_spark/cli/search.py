"""`ddmafs search`."""

import argparse

from ddmafs_spark.cli.summary import print_lines
from ddmafs_spark.config.job import Job

NAME, HELP = "search", "find the topics that are nearest to some words"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="some words")
    parser.add_argument("--model", metavar="MODEL", help="the --out of an earlier fit, update or edit")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="most clusters to list (default: 5)")


def run(arguments: argparse.Namespace) -> None:
    from ddmafs_spark.cli.readings import open_model
    from ddmafs_spark.summary.search import search

    query = " ".join(arguments.query)
    found = search(open_model(Job((), vars(arguments)).model_path), query, arguments.top).to_pylist()
    lines = [f"{'cluster':>7} {'relevance':>9} {'short':>11}  label"] if found else [f"No topic fits {query!r}."]
    for row in found:
        within = "" if row["topic"] == row["cluster"] else f" > {row['topic']}: {row['topic_label']}"
        lines.append(f"{row['cluster']:>7} {row['relevance']:>9.2f} {row['n_short']:>11,}  {row['label']}{within}")
    print_lines(lines)
