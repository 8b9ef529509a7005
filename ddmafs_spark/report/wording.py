"""Numbers and users' text, as the page shows them."""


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


def plain(value: object) -> str:
    """A value of the run record, without the punctuation of JSON."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {plain(part)}" for name, part in sorted(value.items()) if part is not None)
    if isinstance(value, list | tuple):
        return ", ".join(map(plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
