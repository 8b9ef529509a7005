"""The manual's pages, and the blocks of code in them.

The `sh` and `python` blocks of the README and the guides are run. A comment on the line above a block changes how:

    <!-- spark -->              It needs Spark. It runs after the page's other blocks, with the session as `spark`.
    <!-- not run: REASON -->    It is only parsed, as the blocks of the reference are.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "guides" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [README, *sorted(TUTORIAL.parent.glob("*.md"))]

FENCED = re.compile(r"^(?:<!-- (?P<mark>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    mark: str
    code: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def commands(self) -> list[str]:
        """The lines of a shell block, with continued ones joined."""
        return self.code.replace("\\\n", " ").splitlines()


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, one.start("code")) + 1, one["language"], one["mark"] or "", one["code"])
        for one in FENCED.finditer(text)
    ]


def name_of(page: Path) -> str:
    return page.stem
