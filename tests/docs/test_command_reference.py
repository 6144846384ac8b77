from tests.cli.tree import COMMANDS, is_option
from tests.docs import command_reference


def test_the_page_is_up_to_date():
    assert command_reference.PAGE.read_text() == command_reference.text(), "run `make commands`"


def test_each_command_has_a_section_that_names_all_of_its_options():
    sections = dict(each.split("`\n", 1) for each in command_reference.text().split("### `witseal ")[1:])
    for words, command in COMMANDS.items():
        options = [name for each in command.params if is_option(each) and not each.hidden for name in each.opts]
        assert [name for name in options if name[1] == "-" and name not in sections[" ".join(words)]] == [], words
