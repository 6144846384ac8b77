"""Write this release's database to dumps/, once: `python -m tests.fleet.write_dump`. Never edit a released dump."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.fleet.cluster import programs, running_cluster
from tests.fleet.team import collecting
from witseal import __version__
from witseal.fleet import database, viewers
from witseal.fleet.watching import Watch
from witseal.sealing.checkpoints import rotate_segment
from witseal.sealing.key_rotation import rotate_key
from witseal.settings.outlets import Alert
from witseal.settings.settings import Settings

DUMPS = Path(__file__).parent / "dumps"
NOTARY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))  # For these dumps only.
ALERTS = [Alert(name="fleet", webhook="https://alerts.example.com/witseal")]


def fill(fleet):
    """A row in every table: output, a rotated key, a closed chain, a refused fork, a waiting alert, a viewer."""
    ada, bob = fleet.machine(content=True), fleet.machine("bob")
    ada.project = bob.project = Path("/srv/shop")
    ada.act("./build", session="s1", output="Größe: 3\n".encode())
    ada.act("./tidy", "uname", mode="witness", exit_code=1)
    rotate_key(Settings(ada.directory.root, "default"))
    rotate_segment(ada.directory, "default")
    ada.push()
    bob.act("uname")
    with bob.undone():
        bob.act("uname", "-a")
        bob.push()
    bob.act("uname", "-r")
    bob.push()
    with fleet.engine.begin() as db:
        viewers.add(db, "auditor")
    with patch("witseal.fleet.watching._SENDING_SECONDS", 0):  # So nothing is sent.
        Watch(fleet.engine, ALERTS, 10**9).round()


def main():
    named = os.uname_result((*os.uname()[:1], "laptop", *os.uname()[2:]))
    with tempfile.TemporaryDirectory() as folder, running_cluster() as cluster, patch("os.uname", lambda: named):
        database.migrate(database.connect(url := cluster.new_database()))
        environment = {"HOME": folder, "WITSEAL_WORKER": "off", "PATH": ""}
        with patch.dict(os.environ, environment, clear=True), collecting(url, Path(folder), NOTARY) as fleet:
            fill(fleet)
        dump = subprocess.check_output([programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    with open(DUMPS / f"{__version__}.sql", "x", encoding="utf-8") as file:
        file.write(re.sub(r"^(--|\\(un)?restrict).*\n+", "", dump, flags=re.MULTILINE))


if __name__ == "__main__":
    main()
