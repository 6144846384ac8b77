import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_table_has_each_package_in_the_order_of_the_layers():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    listed = re.findall(r"^\|[^|]*\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert listed == [layer.strip("()") for layer in layers]


def test_each_file_that_the_page_names_exists():
    named = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", (ROOT / "docs/architecture.md").read_text())
    assert named
    assert [path for path in named if not (ROOT / "witseal" / path).exists() and path != "witseal/"] == []
