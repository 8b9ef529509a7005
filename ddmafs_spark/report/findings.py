"""What the run found, and what to beware of, in plain words."""

from collections import Counter

import numpy as np
from markupsafe import Markup

from ddmafs_spark.report.contents import Contents
from ddmafs_spark.report.convergence import verdict
from ddmafs_spark.report.wording import clipped, counted, number, percent

_MOST_WARNINGS = 20
# Shares of all rows, and of the short texts, above which the page warns.
_MANY_UNASSIGNED, _DOMINANT = 0.2, 0.8
_MOST_OF_THEM = 0.8


def headline(contents: Contents) -> str:
    """The page's title."""
    parts = [(contents.n_short, "short text"), (contents.n_long, "long document")]
    rows = " and ".join(counted(*part) for part in parts if part[0])
    filled = sum(1 for row in contents.clusters if row["n_short"] or row["n_long"])
    return f"{counted(filled, 'cluster')} in {rows}" if rows else "No text was given a cluster"


def findings(contents: Contents) -> list[Markup]:
    """A few sentences, in which clusters are links."""
    judged = verdict(contents.trace)
    settled = Markup.escape(judged.text) if judged and judged.state != "moving" else None
    return list(filter(None, [_largest(contents), _spike(contents), _backing(contents), _left_out(contents), settled]))


def warnings(contents: Contents) -> list[str]:
    """The run's own warnings, and those that its tables give cause for."""
    found = [clipped(warning, 1000) for warning in contents.record.get("warnings", [])[:_MOST_WARNINGS]]
    if (judged := verdict(contents.trace)) and judged.state == "moving":
        found.append(judged.text)
    statuses = _statuses(contents)
    lost = statuses.total() - statuses["ok"] - statuses["muted"]
    if lost > _MANY_UNASSIGNED * statuses.total():
        share = percent(lost, statuses.total())
        found.append(f"{share} of the rows have no cluster. Check the text column and the language.")
    largest = contents.clusters[0]["n_short"]
    if contents.trace and len(contents.clusters) > 2 and largest > _DOMINANT * contents.n_short:
        share = percent(largest, contents.n_short)
        found.append(f"One cluster holds {share} of the short texts. To divide it, raise --resolution.")
    return found


def _link(contents: Contents, cluster: int) -> Markup:
    return Markup('<a href="#c{}" dir="auto">{}</a>').format(cluster, contents.labels[cluster])


def _largest(contents: Contents) -> Markup | None:
    sizes = [row["n_short"] for row in contents.clusters if row["n_short"]]
    if not sizes:
        return None
    named = Markup("; ").join(
        Markup("{} ({})").format(_link(contents, row["cluster"]), percent(row["n_short"], contents.n_short))
        for row in contents.clusters[: min(len(sizes), 3)]
    )
    sentence = Markup("The largest {}: {}.").format("clusters" if len(sizes) > 1 else "cluster", named)
    most = int(np.searchsorted(np.cumsum(sizes), _MOST_OF_THEM * contents.n_short)) + 1
    return sentence + (f" The top {number(most)} hold four short texts in five." if 3 < most <= len(sizes) / 2 else "")


def _spike(contents: Contents) -> Markup | None:
    if contents.timeline is None:
        return None
    if not contents.timeline.spikes:
        return Markup.escape(f"No cluster spiked in any {contents.timeline.unit}.")
    spike = contents.timeline.spikes[0]
    n_spiking = len(contents.timeline.spikes)
    return Markup("{} was {}, with {} ({}).").format(
        f"{number(n_spiking)} clusters spiked. The largest spike" if n_spiking > 1 else "The one cluster that spiked",
        _link(contents, spike.cluster),
        counted(spike.n_short, "text"),
        spike.when,
    )


def _backing(contents: Contents) -> Markup | None:
    if not contents.has_long:
        return None
    backed, alone = contents.by_support["both"], contents.by_support["long"]
    share = percent(sum(row["n_short"] for row in backed), contents.n_short)
    sentence = f"Long documents back {counted(len(backed), 'cluster')}, with {share} of the short texts."
    return Markup.escape(sentence + (f" They form {counted(len(alone), 'cluster')} of their own." if alone else ""))


def _left_out(contents: Contents) -> Markup | None:
    statuses = _statuses(contents)
    reasons = [(status, rows) for status, rows in statuses.most_common() if status != "ok" and rows]
    if not reasons:
        return None
    lost = statuses.total() - statuses["ok"]
    why = ", ".join(f"{status.replace('_', ' ')} ({number(rows)})" for status, rows in reasons)
    return Markup.escape(f"{counted(lost, 'row')} ({percent(lost, statuses.total())}) got no cluster: {why}.")


def _statuses(contents: Contents) -> Counter[str]:
    return sum(map(Counter, contents.record.get("rows", {}).values()), Counter())
