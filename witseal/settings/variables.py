"""The name and meaning of each WITSEAL_* environment variable.

store/ is below this module, and the launcher's modules import as little as they can, so they repeat the few names that
they need. A test holds those to this list.
"""

PREFIX = "WITSEAL_"

# Settings. A flag comes before its variable, and the variable before config.toml.
DATA_DIR = "WITSEAL_DATA_DIR"  # The folder that holds chains, keys and config.toml.
SEGMENT = "WITSEAL_SEGMENT"  # The chain that events go to.
MODE = "WITSEAL_MODE"  # `gate` or `witness`.
AGENT_ID = "WITSEAL_AGENT_ID"  # Who is acting.
SESSION = "WITSEAL_SESSION"  # The session that actions belong to. A witnessed command is given that of its action.
LOCKFILE = "WITSEAL_LOCKFILE"  # Where the pins of tools are kept.
DATABASE = "WITSEAL_DATABASE"  # The URL of a collector's PostgreSQL.
WORKER = "WITSEAL_WORKER"  # `off`: no action starts the background jobs.
SNAPSHOTS = "WITSEAL_SNAPSHOTS"  # `off`: files are not saved around actions.
RESIDENT = "WITSEAL_RESIDENT"  # `0`: `exec` and `hook` record in their own process.

# Approvals.
APPROVAL_TIMEOUT = "WITSEAL_APPROVAL_TIMEOUT"  # How long a prompt waits for its answer.
APPROVAL_MODE = "WITSEAL_APPROVAL_MODE"  # `callback`: every request times out at once, even one that is granted.
NON_INTERACTIVE = "WITSEAL_NON_INTERACTIVE"  # Any value: never prompt.
AUTO_APPROVE = "WITSEAL_AUTO_APPROVE"  # The ids of rules whose requests count as approved, with commas between.
NOTIFICATIONS = "WITSEAL_NOTIFICATIONS"  # `off`: a waiting request raises no desktop notification.
CI_PRINCIPAL = "WITSEAL_CI_PRINCIPAL"  # Who is recorded as having approved those.

# Secrets, which a command line would show to other users.
DASHBOARD_TOKEN = "WITSEAL_DASHBOARD_TOKEN"  # Opens the dashboard.
PROXY_TOKEN = "WITSEAL_PROXY_TOKEN"  # The bearer token of a proxy that serves HTTP.
ENROLL_TOKEN = "WITSEAL_ENROLL_TOKEN"  # Lets a machine join a fleet.
API_PREFIX = "WITSEAL_API_"  # Then the names of an API and of one of its credentials.
SERVER_URL = "WITSEAL_SERVER_URL"  # The URL of a remote server that `connect` has put behind a proxy.
SERVER_OAUTH = "WITSEAL_SERVER_OAUTH"  # The client's OAuth settings for that server, as JSON.
HEADER_PREFIX = "WITSEAL_HEADER_"  # Starts the name of a variable that holds a header for that server.

# Switches that give up a safeguard when they are `1`. `doctor` reports each.
UNSAFE_PREFIX = "WITSEAL_UNSAFE_"
UNSAFE_ALLOW_NO_POLICY = "WITSEAL_UNSAFE_ALLOW_NO_POLICY"  # Gate mode runs actions although no pack is active.
UNSAFE_LOCKLESS = "WITSEAL_UNSAFE_LOCKLESS"  # Go on where the file system has no locks.

# What WitSeal sets for the processes that it starts.
PARENT_EVENT_ID = "WITSEAL_PARENT_EVENT_ID"  # The action that a process runs inside.
CONFINED = "WITSEAL_CONFINED"  # The process runs in a sandbox of ours.
RUN_ID = "WITSEAL_RUN_ID"  # The `witseal run` that a process is inside. It only informs.
PROXY_RUN = "WITSEAL_PROXY_RUN"  # Marks the processes of a proxy's server, so that they can be ended with it.
