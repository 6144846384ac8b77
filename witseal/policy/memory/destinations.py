"""The other machines that a part sends to by its own choice, for rules of the kind `new_host`.

A request of any method can carry a secret in its address, so reading from a host counts as sending to it. A program
that talks to the service it is set up for, as `gh pr list` and `git push origin` do, has no destination.
"""

import re
from collections.abc import Callable, Sequence

from witseal.evidence.typed.actions import Part
from witseal.risk.hosts import UNKNOWN_HOST, host_of, is_this_machine

Remotes = Callable[[], Sequence[str]]  # The addresses of the project's git remotes.

_INTERPRETER = r"python[\d.]*|node|ruby|perl|php|deno|bun"
_GIT_ADDRESS = r"(?!file:)\w+://.*|[\w.-]+@[^/\s]+:.*"
_FORGE_CLIENTS = ("git", "gh", "glab")
# The domains of the service that a program prints its own token for.
_SERVICES = {
    "gh": ("api.github.com", "uploads.github.com"),
    "glab": ("gitlab.com",),
    "gcloud": ("googleapis.com",),
    "az": ("management.azure.com", "graph.microsoft.com", "dev.azure.com"),
    "heroku": ("api.heroku.com",),
}


def destinations(part: Part, remotes: Remotes = tuple, line: Sequence[Part] = ()) -> tuple[str, ...]:
    """`line` is all parts of its action. `UNKNOWN_HOST` stands for an address that cannot be read."""
    if "installs" in part.tags:
        return ()
    words = (part.argv or ())[1:]
    addresses = [word for word in words if re.fullmatch(_GIT_ADDRESS, word)] if part.program == "git" else []
    hosts = [host for host in part.hosts or _unlisted_hosts(part, addresses) if not is_this_machine(host)]
    if hosts and part.program in _FORGE_CLIENTS:
        own = remotes()
        # Anyone can have a repository on the project's forge, so only reading from there passes by the host alone.
        only_reads = "network" in part.tags and "pushes" not in part.tags
        if part.program != "git" or only_reads or set(map(_repository, addresses)) <= set(map(_repository, own)):
            forges = {host_of(each) for each in own} - {UNKNOWN_HOST}
            hosts = [host for host in hosts if host.removeprefix("api.") not in forges]
    signed_in = _services_signed_in_to(line) if hosts else ()
    return tuple(dict.fromkeys(host for host in hosts if not f".{host}".endswith(signed_in)))


def _services_signed_in_to(line: Sequence[Part]) -> tuple[str, ...]:
    """A request with `$(gh auth token)` to GitHub's API does what `gh api` does, unless the line has other secrets."""
    readers = {part.program for part in line if "credentials" in part.tags}
    domains = _SERVICES.get(readers.pop() or "", ()) if len(readers) == 1 else ()
    return tuple(f".{domain}" for domain in domains)


def _unlisted_hosts(part: Part, git_addresses: list[str]) -> list[str]:
    words = (part.argv or ())[1:]
    if "network" not in part.tags:  # A remote that is added now is the project's own at the next push.
        return list(map(host_of, git_addresses))
    if part.program == "git":
        operands = [word for word in words if not word.startswith("-")]
        return [UNKNOWN_HOST] if operands[1:2] and operands[1].startswith(("$", "`")) else []
    return [UNKNOWN_HOST] if re.fullmatch(_INTERPRETER, part.program or "") else []


def _repository(address: str) -> tuple[str, str]:
    """A repository's host and path, which are the same for its HTTPS and its SSH address."""
    path = re.sub(r"^(?:\w+://[^/]*/|[^:]*:)", "", address)
    return host_of(address), path.strip("/").removesuffix(".git")
