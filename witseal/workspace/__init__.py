"""What the files held before an action, what differs after it, and how to bring the earlier state back.

Start at `tracking`, which notes the files before an action and compares them afterwards.

- `scope` chooses the trees and files of an action, and `coverage` the folders that are entered.
- `scanner` takes a snapshot. `watching`, `first_look` and `stale_states` tell it which files it must read.
- `content_store` keeps content, encrypted and in chunks. `git` reads the content that a repository already holds.
- `changes` compares two snapshots. `change_lists` stores the result, and `diffs` makes a diff for a person.
- `merging` takes one edit out of a text, and `restoring` writes the files of an undo.
- `stakes` finds the unsaved work that an action would destroy.
"""
