"""`witseal policy`."""

import typer

from witseal.cli.commands.policy import active, check, history, workspace
from witseal.cli.common import group

app = typer.Typer()
policy = group(app, "policy", "Choose, write and try out the packs of rules that decide what may run.")

policy.command()(active.add)
policy.command("list")(active.list_packs)
policy.command()(active.remove)
policy.command()(workspace.trust)
policy.command()(workspace.untrust)
policy.command(context_settings={"allow_interspersed_args": False})(check.check)
policy.command()(active.lint)
policy.command()(history.simulate)
policy.command()(history.suggest)
