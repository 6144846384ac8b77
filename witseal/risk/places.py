"""Where a path lies. The most specific place wins, so a home inside a temporary folder is still home."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from witseal.paths import is_rebuilt, within
from witseal.risk import agent_files
from witseal.risk.path_lists import PathList, may_match, same_name
from witseal.risk.project_files import NO_FILES, ProjectFiles
from witseal.risk.repositories import position_by_name
from witseal.risk.secret_names import holds_one_value, is_a_sign_in, is_private_key, is_secrets_file
from witseal.risk.values import Secret
from witseal.words import word_set

_AGENT_SETTINGS = PathList(agent_files.SETTINGS)
_USERS_SETTINGS_WITH_TOKENS = PathList(agent_files.USERS_SETTINGS_WITH_TOKENS)
_AGENT_FOLDERS = PathList(agent_files.FOLDERS)
_WORKSPACE_POLICY = PathList(".witseal/policy.json .witseal")
_CREDENTIALS = PathList(f"""{agent_files.SIGN_INS}
    .ssh/** .gnupg/** .aws/** .azure/** .config/gcloud/** .kube/config .docker/config.json .config/gh/hosts.yml
    .netrc .git-credentials .pgpass .my.cnf .pypirc .vault-token .password-store/** .cargo/credentials
    .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .config/rclone/rclone.conf
    .config/op/** .config/sops/** .s3cfg .pulumi/credentials.json .config/containers/auth.json .huggingface/token
    .subversion/auth/** .config/age/** .gcloud/** .boto .kaggle/kaggle.json .composer/auth.json key4.db logins.json
    default/cookies cookies.sqlite
    .cache/huggingface/token library/keychains/** .local/share/keyrings/** etc/shadow etc/gshadow etc/master.passwd
    etc/ssl/private/** run/secrets/** id_rsa id_dsa id_ecdsa id_ed25519
""")
_PUBLIC_IN_SSH = (".pub", "/known_hosts", "/.ssh/config", "/.aws/config")
# Where other programs keep the token that they sign in with.
_SIGN_INS = """
    .config/hub glab-cli/config.yml doctl/config.yaml .config/hcloud/cli.toml .config/linode-cli .config/scw/config.yaml
    .fly/config.yml netlify/config.json .netlify/config.json .railway/config.json .wrangler/config/default.toml
    configstore/firebase-tools.json configstore/snyk.json .config/stripe/config.toml .circleci/cli.yml .databrickscfg
    .snowflake/connections.toml .snowflake/config.toml .snowsql/config .dbt/profiles.yml .oci/config .mc/config.json
    .doppler/.doppler.yaml .config/argocd/config .config/helm/repositories.yaml .twilio-cli/config.json .talos/config
    .wakatime.cfg .modal.toml .hex/hex.config .aliyun/config.json .config/turso/settings.json .continue/config.json
    .continue/config.yaml .config/ngrok/ngrok.yml .ngrok2/ngrok.yml .lein/credentials.clj .bunfig.toml .cdsapirc
    .config/pypoetry/auth.toml .config/.jira/.config.yml .jfrog/** .bluemix/config.json
    .config/exoscale/** .civo.json .vultr-cli.yaml .config/openstack/** .config/planetscale/** .config/neonctl/**
    .ansible/galaxy_token .pub-cache/credentials.json .config/tea/config.yml .config/graphite/user_config
    .convex/config.json .sfdx/** .oci/sessions/** .chef/** .streamlit/credentials.toml
    .expo/state.json .travis/config.yml .cloudflared/** .kamal/secrets etc/wireguard/** system-connections/**
"""
_TOKEN_STORES = PathList(_SIGN_INS)
# Those, and settings that hold a token among much else.
_SETTINGS_WITH_TOKENS = PathList(f"""{_SIGN_INS} {agent_files.SETTINGS_WITH_TOKENS} {agent_files.OTHERS_WITH_TOKENS}
    .m2/settings.xml .gradle/gradle.properties .bundle/config .config/pip/pip.conf .pip/pip.conf nuget/nuget.config
    default/settings.php .condarc .docker/.token_seed instance/config.py
    .gitlab-runner/config.toml gitlab-runner/config.toml .bitcoin/bitcoin.conf .mbsyncrc msmtp/config
    .offlineimaprc .odbc.ini etc/environment .bash_history .zsh_history .psql_history .mysql_history
""")
_GITS_OWN_FOLDERS = word_set("""
    objects refs reftable logs info hooks branches remotes worktrees modules common sequencer rebase-merge rebase-apply
    rr-cache lost-found lfs annex svn git-crypt filter-repo
""")
_STARTUP = PathList("""
    .bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile .zlogin .gitconfig
    .config/fish/** .config/git/** .config/autostart/** .config/systemd/** library/launchagents/**
""")
_OUTPUT_FOLDERS = word_set(
    "dist build _build out site _site public html book storybook-static test-results allure-report"
)
_HOME_CACHES = (
    ".cache/", ".npm/", ".pnpm-store/", ".local/share/pnpm/store/", "Library/pnpm/store/", ".yarn/cache/",
    ".yarn/berry/cache/", ".bun/install/cache/", ".node-gyp/", ".m2/repository/", ".gradle/caches/", ".ivy2/cache/",
    ".cargo/registry/", ".cargo/git/", "go/pkg/", ".nuget/packages/", ".pub-cache/", ".composer/cache/", ".ccache/",
    ".conda/pkgs/", "Library/Caches/", "Library/Developer/Xcode/DerivedData/",
)  # fmt: skip
PROGRAM_FOLDERS = word_set("""
    /bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /usr/libexec /opt/homebrew/bin /opt/local/bin /snap/bin
    /run/current-system/sw/bin
""")
# What an image's build clears after installing.
PACKAGE_CACHES = ("/var/lib/apt/lists/", "/var/cache/", "/root/.cache/")
_SYSTEM = word_set(
    "bin boot dev etc lib lib32 lib64 proc root run sbin sys usr var System Library Applications private"
)
# What lies in the temporary folders of macOS, by each of their names.
_MACOS_TEMP = r"(?:/private/(?:var/)?tmp|(?:/private)?/var/folders/[^/*?]+/[^/*?]+/T)/[^*?]"
_STREAMS = word_set("null zero full random urandom stdin stdout stderr tty")


@dataclass(frozen=True, kw_only=True)
class Places:
    """The folders that decide what a path means. All are absolute and resolved.

    `resolve` is realpath: it follows symlinks and works for missing paths. `install_dirs` is where
    WitSeal's own code lives, and is empty when that is inside the workspace. `is_folder` says whether `cd` could
    enter a path. Without it every folder is taken to exist. `files` reads the definitions of tasks and scripts.
    """

    cwd: str
    home: str
    workspace: str | None
    data_dir: str
    temp_dirs: tuple[str, ...]
    install_dirs: tuple[str, ...]
    resolve: Callable[[str], str]
    is_folder: Callable[[str], bool] = lambda path: True
    files: ProjectFiles = NO_FILES
    repositories: tuple[str, ...] = ()  # The folders that the line so far has given to git as its own.


def credential_stores(home: str) -> list[str]:
    """The usual places of credentials, whether or not they exist."""
    names = [entry.removesuffix("/**") for entry in (*_CREDENTIALS.entries, ".npmrc") if not entry.startswith("id_")]
    return [f"/{name}" if name.startswith(("etc/", "run/")) else f"{home}/{name}" for name in names]


def startup_files(home: str) -> list[str]:
    """What the user's shell, git and desktop run by themselves, whether or not it exists."""
    return [f"{home}/{entry.removesuffix('/**')}" for entry in _STARTUP.entries]


def special_file(path: str) -> str | None:
    """The place of a path under /dev, which must be named before symlinks are followed."""
    if not path.startswith("/dev/") or path.startswith("/dev/shm/"):
        return "stream" if path.startswith("/proc/self/fd/") and path[14:].isdigit() else None
    if path.startswith(("/dev/tcp/", "/dev/udp/")):
        return "socket"
    numbered = path.startswith(("/dev/fd/", "/dev/pts/")) and path[8:].lstrip("/").isdigit()
    return "stream" if numbered or path[5:] in _STREAMS else "device"


def region(path: str, places: Places, wild: bool = False) -> str:
    """The innermost of workspace, home and temp that holds the path, else system or elsewhere."""
    roots = [(places.workspace, "workspace"), (places.home, "home"), *((temp, "temp") for temp in places.temp_dirs)]
    holding = [(root, name) for root, name in roots if root and root != "/" and _inside(path, root, wild)]
    if not holding:
        if path.startswith("/dev/shm/") or re.match(_MACOS_TEMP, path):
            return "temp"
        return "system" if path == "/" or path.split("/")[1] in _SYSTEM else "elsewhere"
    if wild:
        # A wildcard that may reach into the workspace may just as well miss it.
        holding = [pair for pair in holding if pair[1] != "workspace" or within(path, pair[0])] or [("", "elsewhere")]
    root, name = max(holding, key=lambda pair: len(pair[0]))
    if name == "home" and (path[len(root) + 1 :] + "/").startswith(_HOME_CACHES):
        return "cache"
    return name


def guarded(path: str, places: Places, wild: bool = False) -> str | None:
    """The kind of protected file that a path names, such as `keys`, `hooks` or `credentials`, or None.

    With `wild`, the path holds shell wildcards, and counts if it may match such a file.
    """
    if _inside(path, places.data_dir + "/keys", wild):
        return "keys"
    if any(_inside(path, folder, wild) for folder in (places.data_dir, *places.install_dirs)):
        return "witseal"
    lowered = path.lower()  # macOS ignores case.
    names = lowered.split("/")
    name = names[-1]
    if _WORKSPACE_POLICY.matches(names, wild):
        return "witseal"
    if agent_files.is_settings_by_ending(names) or _AGENT_SETTINGS.matches(names, wild):
        return "hooks"
    if _CREDENTIALS.matches(names, wild) or (path.startswith("/proc/") and name == "environ"):
        return "startup" if lowered.endswith(_PUBLIC_IN_SSH) else "credentials"
    repository = position_by_name(names)
    if (
        repository is not None
        or (wild and may_match(name, ".git"))
        or (places.repositories and any(within(path, each) for each in places.repositories))
    ):
        if name.endswith((".lock", "_msg", "_editmsg")):
            return None
        inside = names[repository + 1 :] if repository is not None and names[repository].endswith(".git") else []
        if inside[1:] and inside[0].replace("-", "").isalpha() and inside[0] not in _GITS_OWN_FOLDERS:
            return None  # Another program's notes, which are no part of the history.
        return "git-settings" if name == "config" or "hooks" in names[-2:] or "info" in names[-2:] else "git"
    if holds_secrets(path, places, wild):
        return "secrets"
    if within(path, places.home) and region(path, places) == "home" and _STARTUP.matches(names, wild):
        return "startup"
    return None


def holds_secrets(path: str, places: Places, wild: bool = False) -> bool:
    """Whether a file's name says that it holds secrets. That is also so of many of the agents' settings."""
    names = path.lower().split("/")
    if _USERS_SETTINGS_WITH_TOKENS.matches(names, False):
        # A project's is committed. The user's own is where keys are set.
        return not (places.workspace and within(path, places.workspace)) and region(path, places) != "temp"
    if path == places.workspace:
        return False
    if places.workspace and path.rpartition("/")[0] == places.workspace:
        names[-2] = names[-2] if names[-2].startswith(".") else ""  # A project may be called `app` or `secrets`.
    if names[-1].endswith("_history") and within(path, places.home) and region(path, places) == "home":
        return True  # Whatever was typed at a prompt.
    if path.startswith(f"{places.home}/.") and is_a_sign_in(names) and region(path, places) == "home":
        return True
    return is_secrets_file(names) or _SETTINGS_WITH_TOKENS.matches(names, wild)


def secret_at(path: str, found: list[str], places: Places) -> Secret:
    """The secret in a file whose places, `found`, say that it holds one."""
    names = path.lower().split("/")
    is_key = "keys" in found or is_private_key(names)
    is_a_store = "credentials" in found or _TOKEN_STORES.matches(names, False) or path == f"{places.home}/.npmrc"
    if path.startswith("/proc/"):
        is_a_store = False  # A process's variables are no more than `env` prints.
    return Secret(path, True, is_key or is_a_store, is_key, not is_key and holds_one_value(names[-1]))


def enclosed(path: str, places: Places, wild: bool = False) -> str | None:
    """The most valuable thing inside a folder, such as `holds-home` or `holds-workspace`, or None."""
    names = path.rstrip("/").split("/")
    while wild and len(names) > 1 and not names[-1].strip("*?"):
        names.pop()  # Everything in a folder is as good as the folder.
    for place, folders in (
        ("holds-home", [places.home, "/home", "/Users"]),
        ("holds-witseal", [places.data_dir, *places.install_dirs]),
        ("holds-workspace", [places.workspace] if places.workspace else []),
    ):
        for folder in folders:
            inner = folder.split("/")
            if len(names) <= len(inner) and all(same_name(a, b, wild) for a, b in zip(names, inner, strict=False)):
                return place
    return "holds-hooks" if _AGENT_FOLDERS.matches(path.lower().split("/"), wild) else None


def is_output_folder(path: str) -> bool:
    """Whether a generator's target is named like one that holds only generated files."""
    names = path.rstrip("/").split("/")[-2:]
    return ".." not in names[-1:] and (is_rebuilt(path, surely=False) or not _OUTPUT_FOLDERS.isdisjoint(names))


def _inside(path: str, folder: str, wild: bool) -> bool:
    if not wild:
        return within(path, folder)
    names, outer = path.split("/"), folder.split("/")
    return len(names) >= len(outer) and all(may_match(a, b) for a, b in zip(names, outer, strict=False))
