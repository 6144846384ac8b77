"""Which of the files that git does not track are output, which a build, an install or a run makes again."""

import os
from contextlib import suppress

from witseal.paths import is_rebuilt
from witseal.words import word_set
from witseal.workspace import coverage

_OUTPUT_ENDINGS = (
    *(".log", ".pid", ".tmp", ".pyc", ".pyo", ".o", ".a", ".so", ".dylib", ".class", ".rlib", ".gcda", ".gcno"),
    *(".tsbuildinfo", ".prof", ".pprof", ".cover", ".lcov", ".synctex.gz", ".aux", ".fdb_latexmk", ".fls"),
)
_OUTPUT_NAMES = word_set("""
    .DS_Store Thumbs.db .coverage coverage.xml coverage.out cover.out lcov.info junit.xml nohup.out .eslintcache
    .stylelintcache .phpunit.result.cache
""")
# These count only where git ignores them.
_IGNORED_ENDINGS = (
    ".obj",
    ".out",
    ".map",
    ".min.js",
    ".min.css",
    ".d.ts",
    ".whl",
    ".jar",
    ".wasm",
    ".lock",
    "-lock.json",
)
_IGNORED_FOLDERS = word_set("tmp .tmp temp log logs generated .output test-results playwright-report storybook-static")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0")


def is_output_name(name: str, *, is_ignored: bool = False) -> bool:
    return name in _OUTPUT_NAMES or name.endswith(_OUTPUT_ENDINGS) or (is_ignored and name.endswith(_IGNORED_ENDINGS))


def is_compiled_program(path: str, status: os.stat_result) -> bool:
    if status.st_mode & 0o100:
        with suppress(OSError), open(path, "rb") as file:
            return file.read(4) in _PROGRAM_STARTS
    return False


def is_output_folder(path: str, *, is_ignored: bool) -> bool:
    name = os.path.basename(path)
    if is_rebuilt(name, surely=True):
        return True
    if is_ignored and (name in _IGNORED_FOLDERS or name.lower().endswith("cache")):
        return True
    if name in (".git", ".hg", ".svn", ".jj"):
        return False
    has_mark = any(os.path.exists(f"{path}/{each}") for each in coverage.ONLY_IN_BUILT_TREES)
    return has_mark or (coverage.is_often_built(name) if is_ignored else coverage.is_built_without_git(path))
