"""`witseal run`: hold a whole agent in a sandbox, with its recorder outside. docs/run.md is the manual.

    front         the command itself. It records the run's start and end, and stands in for the agent at the terminal
    └ supervisor  sees the agent's files and the machine's network. It answers each start and each connection
      ├ requests  serves the `witseal` commands that are run inside, each in a process of its own
      ├ receiver  takes each held call from the kernel, and lets harmless writes go on
      └ init      process 1 inside. When it exits, the kernel ends all that is left there
        ├ nesting  makes the sandboxes that a client asks of `bwrap`
        └ the agent, under Landlock and seccomp

The supervisor and its requests read files that the agent names. So they have the agent's view of the files, in which
the data directory is hidden, and reach the real one only by a path that cannot be guessed (secret.py).
"""
