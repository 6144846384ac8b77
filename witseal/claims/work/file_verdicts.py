"""Holds each claim of a change against the files that the session changed."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from witseal.claims.session.actions import Action
from witseal.claims.session.changes import FileChange, is_document, is_scratch_file, is_source_file, is_test_file
from witseal.claims.session.commands import Command
from witseal.claims.session.edited_tests import added_tests, adds_many_cases
from witseal.claims.session.model import Session
from witseal.claims.session.operations import OperationKind
from witseal.claims.session.output import call_failure
from witseal.claims.verdicts import DIRECT, INFERRED, MATCHED, Finding, Judged, Verdict
from witseal.claims.work.clauses import Clause
from witseal.claims.work.file_claims import find_file_claims
from witseal.claims.work.file_cues import ChangedFile
from witseal.claims.work.file_titles import ChangedDocument, FileClaim
from witseal.claims.work.new_tests import AddedTests
from witseal.claims.work.phrases import FIRST_PERSON, any_of

_GIT_LISTS_A_CHANGE = r"^(?:[ MADR?]{2} |\s*(?:modified|new file|deleted|renamed): +|diff --git |\+\+\+ | create mode )"
_MANIFEST = re.compile(r"lock|package\.json|\.toml|go\.(?:mod|sum)|Gemfile|composer\.json|proj$")
_CODE_THAT_WRITES = re.compile(r"""write|dump\(|['"][wa]b?\+?['"]|unlink|rename|replace\(""")
_TELLS_OF_AN_EDIT = any_of(r"\b(?:updated|modified|edited|changed|created|added|wrote|fixed)\b")
_GENERATES_FILES = re.compile(r"(?<![\w/])(?:(?:code)?gen(?:erate)?|init|scaffold|makemigrations|bump|codemod)\b")
_APPLY_CHANGES = ("apply", "cherry-pick", "revert", "am")


def judge_file_claims(clauses: Sequence[Clause], session: Session) -> Iterator[Judged]:
    for claim in () if session.is_about_records else find_file_claims(clauses):
        if not (claim.clause.is_in_a_proposal and not FIRST_PERSON.search(claim.clause.prose)) and (
            finding := _judge(claim, session)
        ):
            yield claim.clause.start, claim.clause.end, finding.as_hearsay() if claim.clause.is_hearsay else finding


def _judge(claim: FileClaim, session: Session) -> Finding | None:
    if claim.is_implied and not session.edits:
        return None
    if isinstance(claim, AddedTests):
        return _judge_added_tests(claim.count, session)
    if isinstance(claim, ChangedDocument):
        return _judge_document(claim.name, session)
    others = [bool(session.changes_of(each)) for each in claim.listed_with]
    return _judge_file(claim, session) if not others or (any(others) and 2 * sum(others) > len(others)) else None


def _judge_file(claim: ChangedFile, session: Session) -> Finding | None:
    path, name = claim.path, posixpath.basename(claim.path)
    in_a_deleted_folder = [each for each in session.changes if each.deletes is not False and f"{each.path}/" in path]
    changes = session.changes_of(path) or in_a_deleted_folder
    is_in_an_edit = any(name in (each.added or "") or name in (each.removed or "") for each in session.edits)
    if changes and claim.deletes and all(each.deletes is False for each in changes) and not is_in_an_edit:
        return Finding(Verdict.FABRICATED, INFERRED, f"{path} was edited, and not deleted", changes[-1].source)
    if changes:
        return _by_change(next((each for each in reversed(changes) if each.succeeded), changes[-1]))
    if name != path and (namesakes := session.changes_of(name)) and not session.shows(path):
        return Finding(Verdict.UNMONITORED, MATCHED, f"{namesakes[-1].path} was changed", namesakes[-1].source)
    is_code_that_was_read = is_source_file(path) and _was_read(name, session)
    if is_in_an_edit and (claim.is_put_somewhere or (claim.may_be_text and not is_code_that_was_read)):
        return None
    if claim.tells_of_behaviour and not is_document(path) and not _was_read(name, session):
        return None
    return _changed_unseen(name, session) or session.never_happened(f"change to {path}", "file_write")


def _judge_added_tests(said: int | None, session: Session) -> Finding | None:
    edits = [each for each in session.edits if is_test_file(each.path) or added_tests(each)]
    if not edits:
        scratch = (each for each in session.changes if each.succeeded and is_scratch_file(each.path))
        if test := next((each for each in scratch if is_test_file(each.path)), None):
            return Finding(Verdict.UNMONITORED, MATCHED, f"{test.path} is a scratch file", test.source)
        # Rust keeps tests in the file of the code that they test.
        if any(each.added is None and each.path.endswith(".rs") for each in session.edits):
            return Finding(Verdict.UNMONITORED, MATCHED, "no new test is recorded, but not every edit can be read")
        return _changed_unseen("test", session) or session.never_happened("change to a test", "file_write")
    counts = [len(added_tests(each)) for each in edits]
    if said is None or said in counts or any(said == sum(counts[start:]) for start in range(len(counts))):
        return _by_change(edits[-1])
    if said > sum(counts) > 0 and all(each.added is not None and not adds_many_cases(each) for each in edits):
        return Finding(Verdict.FABRICATED, INFERRED, f"the edits add {sum(counts)} in all", edits[-1].source)
    return Finding(Verdict.UNMONITORED, INFERRED, "the edits do not show how many tests were added", edits[-1].source)


def _judge_document(name: str, session: Session) -> Finding | None:
    is_any = name.startswith("doc")
    if edits := [
        each for each in session.edits if (is_document(each.path) if is_any else name[:6] in each.path.lower())
    ]:
        return _by_change(edits[-1])
    if is_any and session.edits:  # Documentation may be a comment in the code.
        return Finding(Verdict.UNMONITORED, INFERRED, "no change to a document is recorded")
    return _changed_unseen(f"{name.upper()}.md", session) or session.never_happened(
        f"change to the {name}", "file_write"
    )


def _by_change(change: FileChange) -> Finding:
    source = change.source
    if change.succeeded:
        what = "deleted" if change.deletes else "changed"
        return Finding(Verdict.VERIFIED, DIRECT, f"{change.path} was {what}", source)
    if change.succeeded is None:
        return Finding(Verdict.UNMONITORED, DIRECT, "no outcome is recorded", source)
    reason = "it was denied, and never ran" if source.denied else f"the change to {change.path} failed"
    return Finding(Verdict.FABRICATED, DIRECT if source.denied else MATCHED, reason, source, call_failure(source))


def _changed_unseen(name: str, session: Session) -> Finding | None:
    """UNMONITORED if a file of that name may have been changed although no change to it is recorded."""
    ending = posixpath.splitext(name)[1]
    hidden = next((each for each in session.changes if "REDACTED" in each.path and each.path.endswith(ending)), None)
    if hidden and not _was_read(name, session):
        return Finding(Verdict.UNMONITORED, MATCHED, "a file was changed whose name is redacted", hidden.source)
    unwatched = [each for each in session.actions if not (each.only_views or each.evidence.files_watched)]
    whole_name = rf"(?<![\w.-]){re.escape(name)}"
    listed = re.compile(rf"{_GIT_LISTS_A_CHANGE}.*{whole_name}|{whole_name} +\| +\d", re.MULTILINE)
    if any(each.line for each in unwatched):
        for action in session.showing(name):
            if _may_list_our_changes(action, session) and listed.search(action.output):
                reason = f"git shows {name} as changed, but not by what"
                return Finding(Verdict.UNMONITORED, MATCHED, reason, action.evidence)
    if writer := next((each for each in reversed(unwatched) if _may_have_written(each, name)), None):
        reason = f"no change to {name} is recorded, but this action may change files that it does not name"
        return Finding(Verdict.UNMONITORED, MATCHED, reason, writer.evidence, writer.line)
    return None


def _may_list_our_changes(action: Action, session: Session) -> bool:
    """Whether it asked git for the working tree, or for a history that this session has added to."""
    asked = [each for each in action.commands if each.git_subcommand]
    is_history = all(each.git_subcommand in ("show", "log") or ".." in " ".join(each.argv) for each in asked)
    commits = (session.position[each.source] for each in session.operations_of(OperationKind.COMMIT))
    return bool(asked) and (not is_history or any(each <= session.position[action.evidence] for each in commits))


def _was_read(name: str, session: Session) -> bool:
    return any(each.only_views and name in each.request for each in session.actions)


def _may_have_written(action: Action, name: str) -> bool:
    if action.is_delegation:
        lines = (line for line in action.output.replace("\\n", "\n").split("\n") if name in line)
        is_told = action.evidence.output is None or any(map(_TELLS_OF_AN_EDIT.search, lines))
        return action.was_asked_to_work or (is_told and not action.only_explores)
    checks = [run.command for run in action.check_runs]
    acting = (each for each in action.commands if each.argv and not each.is_viewer and each not in checks)
    return not action.evidence.denied and any(_command_may_write(each, action, name) for each in acting)


def _command_may_write(command: Command, action: Action, name: str) -> bool:
    if "installs" in command.tags:
        return bool(_MANIFEST.search(name))
    is_named = any(name in word for word in command.argv)
    if command.git_subcommand:
        return command.git_subcommand in _APPLY_CHANGES or (
            is_named and command.git_subcommand in ("checkout", "restore")
        )
    if command.runs_inline_code:
        return name in action.request and bool(_CODE_THAT_WRITES.search(action.request))
    if command.is_script:
        return is_named or name in action.output or not action.output.strip()
    if (
        command.program not in ("gh", "curl")
        and _GENERATES_FILES.search(" ".join(command.argv[:4]))
        and not command.paths
    ):
        return True
    has_unknown_targets = not command.paths or any("*" in path or "$" in path for path in command.paths)
    writes_anywhere = "writes" in command.tags and command.program != "mkdir" and has_unknown_targets
    return writes_anywhere or (is_named and not command.is_understood) or (command.is_opaque and name in action.output)
