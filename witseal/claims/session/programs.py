"""Which programs run which kinds of check, and over how much of the project."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise


class CheckKind(StrEnum):
    TEST = "test"
    LINT = "lint"
    FORMAT = "format"
    TYPES = "types"
    BUILD = "build"


TEST, LINT, FORMAT, TYPES, BUILD = CheckKind

# Programs that do one thing, unless a subcommand below says otherwise.
_SINGLE_PURPOSE = {
    TEST: """pytest py.test unittest nose2 nosetests behave doctest jest vitest mocha ava jasmine karma tap uvu cypress
        gotestsum ginkgo nextest rspec minitest cucumber phpunit pest paratest codecept behat ctest bats prove busted
        xctest junit""",
    LINT: """ruff flake8 pylint pyflakes pycodestyle bandit lint-imports eslint biome oxlint stylelint rubocop
        standardrb brakeman shellcheck golangci-lint staticcheck revive clippy hadolint actionlint clang-tidy cppcheck
        swiftlint ktlint detekt checkstyle markdownlint markdownlint-cli2 yamllint phpcs tflint credo luacheck
        sqlfluff""",
    FORMAT: """black isort yapf prettier dprint gofmt gofumpt goimports rustfmt clang-format swiftformat swift-format
        php-cs-fixer pint shfmt stylua scalafmt""",
    TYPES: "mypy pyright basedpyright ty pyre pyrefly tsc tsgo vue-tsc svelte-check phpstan psalm srb dialyzer",
    BUILD: """gcc g++ cc c++ clang clang++ javac kotlinc swiftc rustc webpack esbuild rollup tsup ninja msbuild
        sphinx-build py_compile compileall""",
}
KIND_OF_PROGRAM = {program: kind for kind, programs in _SINGLE_PURPOSE.items() for program in programs.split()}
# Where a program's subcommand does something other than its name suggests.
_SUBCOMMANDS: dict[tuple[str, str], tuple[CheckKind, ...]] = {
    ("ruff", "format"): (FORMAT,),
    ("biome", "format"): (FORMAT,),
    ("biome", "check"): (LINT, FORMAT),
    ("golangci-lint", "fmt"): (FORMAT,),
    ("cargo", "check"): (BUILD, TYPES),
    ("deno", "check"): (TYPES,),
    ("terraform", "validate"): (LINT,),
    ("php", "-l"): (LINT,),
    ("node", "--test"): (TEST,),
    ("node", "--check"): (BUILD,),
    ("cmake", "--build"): (BUILD,),
    ("npm", "t"): (TEST,),
    ("mvn", "install"): (BUILD, TEST),
    ("mvn", "verify"): (BUILD, TEST),
    ("mvn", "package"): (BUILD, TEST),
    ("gradle", "build"): (BUILD, TEST),
    ("gradle", "check"): (LINT, TEST),
}
_ALIASES = {"mvnw": "mvn", "gradlew": "gradle", "gmake": "make", "py.test": "pytest", "podman": "docker"}
# Their tasks are defined by the project, so any program may run inside one.
TASK_RUNNERS = frozenset(
    """make just task mise rake npm pnpm yarn bun deno composer hatch pdm poetry poe invoke nx turbo lerna moon tox nox
    mvn gradle sbt bazel mage pre-commit prek lefthook fastlane""".split()  # noqa: SIM905
)
# Their tests and linters compile the code first.
COMPILERS = frozenset({"go", "cargo", "mvn", "gradle", "dotnet", "swift", "sbt", "xcodebuild", "zig", "stack", "cabal"})
_TAKE_A_TASK = TASK_RUNNERS.union(
    COMPILERS,
    """mix cmake meson ng next vite astro docker flutter dart lein rails artisan manage.py setup.py mkdocs playwright
    uv terraform php node""".split(),  # noqa: SIM905
)
KNOWN_PROGRAMS = frozenset({*KIND_OF_PROGRAM, *_TAKE_A_TASK, *_ALIASES})
_END_TO_END = ("e2e", "end-to-end", "playwright", "cypress")
# Suites that projects often run apart from the others, each with the ways in which a command may name it.
SEPARATE_SUITES = {"integration": ("integration",), "acceptance": ("acceptance",)} | dict.fromkeys(
    _END_TO_END, _END_TO_END
)
# The programs that a subcommand of another starts.
STARTED_BY: dict[tuple[str, ...], str] = {("cargo", "fmt"): "rustfmt", ("go", "fmt"): "gofmt"}

_TASK_WORDS = {
    TEST: r"tests?|specs?|e2e|coverage|cov|integration|unit|smoke",
    LINT: r"lint\w*|vet|analy[sz]e",
    FORMAT: r"fmt|format\w*|spotless\w*",
    TYPES: r"type[-_: ]?check\w*|check[-_:]types|types",
    BUILD: r"build|compile|assemble|package|dist",
}
_TASKS = {kind: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for kind, words in _TASK_WORDS.items()}
_UMBRELLA = re.compile(r"(?:^|[:_-])(?:check|checks|ci|verify|all|validate|precommit|preflight|qa)(?:$|[:_.-])")
_UMBRELLA_RUNNERS = frozenset({"tox", "nox", "pre-commit", "prek", "lefthook"})
_NO_TASK = frozenset({"add", "install", "i", "remove", "uninstall", "get", "view", "info", "list", "ls", "doc", "help"})
_NO_TASK |= {"init", "new", "sync", "pip", "update", "mod", "version", "exec", "compose", "logs", "rm", "autoupdate"}
_ONLY_ASKS = frozenset(
    {"--help", "-h", "--version", "version", "--dry-run", "--collect-only", "--co", "--no-run", "--list", "--listTests"}
)
_NAME_FILTERS = frozenset(
    """-k -t -run -g -p -pl -F --filter --grep --testNamePattern --test-name-pattern --testPathPattern --tests --test
    --example --name --package --project --workspace --lf --last-failed --onlyChanged --changed -Dtest -R --lib
    --only -only-testing""".split()  # noqa: SIM905
)
_OTHER_VALUED_OPTIONS = frozenset(
    """-m -n -c -C -o -j -f -A -D -W -x -tags -timeout -count -parallel -coverprofile -scheme -destination --config
    --cov --cov-report --tb --timeout --reporter --maxfail --ignore --deselect --exclude --features --configuration
    --cwd --prefix --dir --test-dir --manifest-path --rootdir --format --logger --junitxml
    -project -workspace""".split()  # noqa: SIM905
)
_FLAGS_WITHOUT_A_VALUE = frozenset({("-x", "pytest"), ("-c", "go")})
_WHOLE_PROJECT = re.compile(
    r"(?:\./|//)?(?:\.{1,3}|(?:src|tests?|specs?|lib|app)/?(?:\.\.\.)?)?|.*\.(?:sln|csproj)|[\w./-]+/(?:tests"
    r"|__tests__|spec)/?"
)
_NO_TARGETS = frozenset({"run", "discover", "clean", "watch", "exec", "all"})


@dataclass(slots=True, frozen=True)
class Scope:
    """The paths and name filters that a run was limited to. With neither, it covers the project."""

    targets: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    @property
    def is_partial(self) -> bool:
        return bool(self.targets or self.filters)


def canonical_program(program: str) -> str:
    return _ALIASES.get(program, program)


def kinds_in_name(name: str) -> tuple[CheckKind, ...]:
    """The kinds of check that the name of a task, script or hook speaks of: `test:unit`, `run_lint.sh`, `mypy`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
    by_program = [KIND_OF_PROGRAM[word] for word in (name, *re.split(r"[^a-z0-9]+", name)) if word in KIND_OF_PROGRAM]
    return tuple(dict.fromkeys([kind for kind, words in _TASKS.items() if words.search(name)] + by_program))


def kinds_of(argv: Sequence[str], *, is_script: bool = False) -> tuple[CheckKind, ...]:
    """The kinds of check that a command is known to run."""
    if not argv or _ONLY_ASKS.intersection(argv):
        return ()
    program, tasks = canonical_program(argv[0]), _tasks(argv)
    if (program, *tasks) == ("go", "test") and {"-c", "^$", "-run=^$"}.intersection(argv):
        return (BUILD,)  # It only compiles the tests.
    for word in (*tasks, *(each for each in argv[1:] if each.startswith("-"))):
        if kinds := _SUBCOMMANDS.get((program, word)):
            skips_tests = any(each.startswith(("-DskipTests", "-Dmaven.test.skip")) or each == "-x" for each in argv)
            return tuple(kind for kind in kinds if kind is not TEST or not skips_tests)
    if program in KIND_OF_PROGRAM:
        return (KIND_OF_PROGRAM[program],)
    if program in _TAKE_A_TASK:
        if _NO_TASK.intersection(tasks[:1]) or (program in ("uv", "go", "cargo", "docker") and argv[1:2] == ("run",)):
            return ()
        kinds = tuple(dict.fromkeys(kind for task in tasks for kind in kinds_in_name(task)))
        return kinds or ((BUILD,) if program in ("make", "xcodebuild") and not tasks else ())
    if is_script:
        return kinds_in_name(program)[:1] or (kinds_in_name(argv[1]) if _names_a_check(argv) else ())
    return (
        kinds_in_name(argv[1]) if _names_a_check(argv) and program not in ("git", "gh", "mkdir", "rm", "touch") else ()
    )


def _names_a_check(argv: Sequence[str]) -> bool:
    """As `helm lint` and `forge test` do, whose programs are in no table."""
    return len(argv) > 1 and argv[1] in ("test", "lint", "build", "typecheck")


def is_umbrella(argv: Sequence[str], *, is_script: bool = False) -> bool:
    """Whether it is a task such as `make check`, which may run checks of any kind."""
    if not argv or _ONLY_ASKS.intersection(argv) or _NO_TASK.intersection(argv[1:2]) or argv[:2] == ("npm", "ci"):
        return False
    program = canonical_program(argv[0])
    names = _tasks(argv) if program in TASK_RUNNERS else [program] if is_script else []
    return program in _UMBRELLA_RUNNERS or any(map(_UMBRELLA.search, names))


def scope_of(argv: Sequence[str]) -> Scope:
    targets, filters = [], []
    program = canonical_program(argv[0]) if argv else ""
    task = next((each for each in _tasks(argv) if kinds_in_name(each)), None) if program in _TAKE_A_TASK else None
    words = iter(argv[2:] if _names_a_check(argv) else argv[1:])
    for word in words:
        name, equals, value = word.replace("-only-testing:", "-only-testing=").partition("=")
        if (name, program) in (("-p", "pytest"), ("-p", "go"), ("--workspace", "cargo"), ("--test", "node")):
            next(words, None) if name == "-p" and not equals else None
        elif name in _NAME_FILTERS:
            filters.append(value if equals else name if name in ("--lf", "--lib") else next(words, name))
        elif name in _OTHER_VALUED_OPTIONS and not equals and (name, program) not in _FLAGS_WITHOUT_A_VALUE:
            next(words, None)
        elif word.startswith("-") or equals or word == task or word in _NO_TARGETS or word.isdigit():
            continue
        elif program not in KNOWN_PROGRAMS and word == argv[1] and word.isalpha():
            continue  # The subcommand of a project's own runner, as in `./x.py t`.
        elif not _WHOLE_PROJECT.fullmatch(word) and (program not in TASK_RUNNERS or _is_test_operand(word, program)):
            targets.append(word)
    return Scope(tuple(targets), tuple(filters))


def _is_test_operand(word: str, runner: str) -> bool:
    """Whether a word after a task runner selects tests, and is not just another task."""
    return "/" in word or "." in word or (runner in ("npm", "pnpm", "yarn", "bun") and not kinds_in_name(word))


def _tasks(argv: Sequence[str]) -> list[str]:
    """The words that may name a task or a subcommand."""
    own = argv[: argv.index("--")] if "--" in argv else argv
    valued = (_NAME_FILTERS | _OTHER_VALUED_OPTIONS) - {"--test"}
    words = [word for before, word in pairwise(own) if before not in valued]
    names = [word for word in words if word != "run" and not re.search(r"^-|[/.=]", word)]
    takes_several = canonical_program(argv[0]) in TASK_RUNNERS - {"bun", "deno", "npm"} or argv[0] == "xcodebuild"
    return names[: 4 if takes_several else 2 if argv[0] in ("php", "zig") else 1]
