import re
from pathlib import Path

import pytest

from ddmafs_spark.cli import main

DOCS = "\n".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").rglob("*.md"))


@pytest.mark.parametrize("command", ["fit", "assign", "update", "edit", "search", "export", "report", "evaluate"])
def test_every_flag_is_in_the_docs(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    flags = set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out.replace("--long-", "--"), re.MULTILINE))
    assert not flags - set(re.findall(r"--[a-z-]+", DOCS))
    assert flags or command == "report"
