"""Numbers, times and users' text, as the page shows them."""

import numpy as np

# Spark's times reach further than Python's.
_NAMEABLE = np.datetime64("0001-01-01T00:00"), np.datetime64("9999-12-31T00:00")
_PERIODS = {
    **dict.fromkeys(["minute", "hour"], "{0.day} {0:%b %Y, %H:%M}"),
    "day": "{0.day} {0:%b %Y}",
    "week": "week of {0.day} {0:%b %Y}",
    "month": "{0:%b %Y}",
    "year": "{0:%Y}",
}


def period_name(start: np.datetime64, unit: str) -> str:
    """A period in words, such as 15 Apr 2013."""
    return _PERIODS[unit].format(min(max(start.astype("datetime64[m]"), _NAMEABLE[0]), _NAMEABLE[1]).item())


def number(value: float) -> str:
    """A whole number with its thousands marked."""
    return f"{value:,.0f}"


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 cluster, 2 clusters."""
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def percent(part: float, whole: float) -> str:
    """A share, never rounded to nothing or to everything."""
    share = 100 * part / max(whole, 1)
    if 0 < share < 0.1:
        return "<0.1%"
    if 99.9 < share < 100:
        return ">99.9%"
    return f"{share:.1f}%" if 0 < share < 10 or 99 < share < 100 else f"{share:.0f}%"


def clipped(text: object, most: int = 120) -> str:
    """Text cut to `most` characters, so that no input can swell the page."""
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def listed(parts: list[str]) -> str:
    """Parts of a sentence, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
