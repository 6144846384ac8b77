"""The tables are data, so their mistakes are caught here rather than by the compiler."""

import re
from collections import Counter
from pathlib import Path

import pytest

from tests import needs
from witseal.risk import TAGS, tables
from witseal.risk.effects import EFFECTS
from witseal.risk.entries import TABLES, Entry, Table, unfolded
from witseal.risk.handlers.registry import HANDLERS
from witseal.risk.paths import ACTIONS
from witseal.risk.rules import TableCall

README = Path(tables.__file__).with_name("README.md")
ENTRIES = {Entry(text, table).name: (table, text) for table in TABLES for text in table.texts.values()}
RUNNING = {"run", "remote-run", "shell", "remote-shell", "each-shell", "chdir"}
SELECTOR = re.compile(r"\d+(\.\.)?|last|but-last|-[-\w]+|=\S+")
STYLE = re.compile(r"commands|shares|abbreviates|single-dash|versioned|scripted|no-help|-h|stop=\d")


@pytest.mark.parametrize("name", ENTRIES)
def test_examples_reach_their_entry_and_get_their_class(name, judge, monkeypatch):
    followed = set()
    follow = TableCall.follow

    def watched(call, entry, words):
        followed.add(entry.name)
        follow(call, entry, words)

    monkeypatch.setattr(TableCall, "follow", watched)
    examples = re.findall(r"^(C[0-4]) (.+)$", ENTRIES[name][1], re.MULTILINE)
    assert [(judge(line).risk_class, line) for _, line in examples] == examples
    assert name in followed


@pytest.mark.parametrize("name", ENTRIES)
def test_entry_is_well_formed(name):
    table, text = ENTRIES[name]
    entry = table.entry(name)
    assert all(STYLE.fullmatch(style) for style in entry.styles)
    definition, _, examples = text.partition("\nC")
    for line in unfolded(definition).splitlines()[1:]:
        assert "=> " in line or line.split()[0] in ("values", "pairs", "attached", "flags", "#")
    assert all(re.match(r"(C[0-4]|#) ", line) for line in f"C{examples}".splitlines() if line)
    for effect in (effect for rule in entry.rules for effect in rule.effects):
        action, _, selector = effect.removesuffix(")").partition("(")
        if action.startswith("@"):
            assert action in HANDLERS
        elif selector:
            assert action in ACTIONS or action in RUNNING
            for choice in selector.split("|"):
                assert SELECTOR.fullmatch(choice)
        else:
            assert action in EFFECTS


def test_no_rule_follows_one_that_always_fits():
    for name, (table, _) in ENTRIES.items():
        choices = [rule for rule in table.entry(name).rules if not rule.additional]
        assert all(rule.words or rule.options for rule in choices[:-1]), name


def test_a_program_is_named_once():
    headings = [unfolded(text[: text.index("]")]) for _, text in ENTRIES.values()]
    counts = Counter(name for heading in headings for name in heading.split(", "))
    counts.update(Counter(name for table in TABLES for name in table.texts if " " not in name) - Counter(set(counts)))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_table_is_loaded():
    assert {path.stem for path in Path(tables.__file__).parent.glob("[a-z]*.py")} == set(tables.TABLE_TEXTS)


def test_the_readme_names_every_word_that_a_table_can_use():
    readme = README.read_text()
    assert [word for word in (*EFFECTS, *ACTIONS, *RUNNING, *tables.TABLE_TEXTS) if f"`{word}`" not in readme] == []


def test_the_manual_explains_every_tag():
    manual = (needs.ROOT / "docs" / "risk.md").read_text()
    assert [tag for tag in TAGS if f"| `{tag}` |" not in manual] == []


def test_the_readmes_sample_entry_works(judge, monkeypatch):
    table = re.search(r"\n\[acme.*?(?=```)", README.read_text(), re.DOTALL)[0]
    monkeypatch.setattr("witseal.risk.rules.find_entry", Table("sample", table).entry)
    examples = re.findall(r"^(C[0-4]) (.+)$", table, re.MULTILINE)
    assert [(judge(line).risk_class, line) for _, line in examples] == examples != []


def test_effects_use_declared_tags():
    assert {tag for _, _, tags in EFFECTS.values() for tag in tags.split()} <= set(TAGS)
