"""What `witseal run` costs in gate mode: to start, for each program, for a build, a checkout and a download."""

import statistics
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from harness import BARE_PYTHON, WITSEAL, check, finish, make_repository, run, scratch_home, take_turns

HELD = [WITSEAL, "run", "--allow-host", "localhost", "--"]
# It times its command from inside, so that the start of the run is not counted again.
TIMER = """
import subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started)
"""
SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
block = bytes(2**20)
while True:
    with server.accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
        for _ in range(1024):
            client.sendall(block)
"""
FUNCTION = """
static int compare_N(const void *a, const void *b) { return *(const int *)a % (N + 2) - *(const int *)b % (N + 2); }
double work_FILE_N(int *values, int count, char *text) {
    double sum = 0;
    qsort(values, count, sizeof *values, compare_N);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++) sum += values[j] > N ? sqrt(values[i] * j) : strlen(text + j);
    snprintf(text, count, "%f", sum);
    return sum;
}
"""


def compare(rounds: int, *command: str) -> tuple[float, str]:
    """How many times as long it takes under a run, by the median of pairs that take turns."""
    timed = [sys.executable, "timer.py", *command]
    pairs = [
        [float(subprocess.check_output([*before, *timed], stdin=subprocess.DEVNULL)) for before in ([], HELD)]
        for _ in range(rounds)
    ]
    bare, held = (statistics.median(column) for column in zip(*pairs, strict=True))
    return statistics.median(held / bare for bare, held in pairs), f"{held:.2f} s against {bare:.2f} s"


def write_c_project(files: int) -> None:
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdio", "stdlib", "string"))
    for file in range(files):
        functions = (FUNCTION.replace("FILE", str(file)).replace("N", str(number)) for number in range(30))
        Path(f"part{file}.c").write_text(headers + "".join(functions))
    Path("main.c").write_text("int main(void) { return 0; }\n")
    objects = "$(patsubst %.c,%.o,$(wildcard *.c))"
    Path("Makefile").write_text(f"CFLAGS = -O2\nmain: {objects}\n\t$(CC) -o $@ $^ -lm\n")


with scratch_home():
    run(WITSEAL, "policy", "add", "starter")
    Path("timer.py").write_text(TIMER)
    Path("starts.sh").write_text("for n in $(seq 1000); do /bin/true; done")

    take_turns(2, [*HELD, "true"])
    python, held = take_turns(21, BARE_PYTHON, [*HELD, "true"])
    check(
        "a run of true, in starts of Python",
        held / python,
        25,
        detail=f"{held * 1e3:.0f} ms against {python * 1e3:.1f} ms",
    )

    ratio, detail = compare(7, "sh", "starts.sh")
    check("1,000 starts of true, against bare", ratio, 2, detail=detail)

    write_c_project(8)
    ratio, detail = compare(5, "make", "--silent", "--always-make")
    check("a build of 9 C files, against bare", ratio, 1.1, detail=detail)

    Path("repository").mkdir()
    with chdir("repository"):
        make_repository(2000)
    # It does little else than make files, and each change to a file waits for the recorder.
    ratio, detail = compare(7, "sh", "-c", "git -C repository checkout-index --all --prefix=../copy$(date +%s%N)/")
    check("a checkout of 2,000 small files, against bare", ratio, 3, detail=detail)

    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = f"http://localhost:{int(server.stdout.readline())}/"
        ratio, detail = compare(5, "curl", "--silent", "--fail", "--noproxy", "*", "--output", "/dev/null", url)
        server.kill()
    check("a download of 1 GiB on loopback, against bare", ratio, 2, detail=detail)
finish()
