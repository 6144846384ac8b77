"""The filter of a run names each system call by the number that libseccomp has for it."""

import ctypes
import ctypes.util
import os
from types import SimpleNamespace

import pytest

from tests import needs
from witseal.process import seccomp
from witseal.process.file_calls import FILE_CALLS


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_numbers_are_libseccomps_and_the_filter_fits(machine, monkeypatch):
    library = ctypes.CDLL(ctypes.util.find_library("seccomp") or needs.missing("libseccomp"))
    arch = library.seccomp_arch_resolve_name(machine.encode())
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(machine=machine))
    ours = seccomp.native_calls()
    names = {*ours, *FILE_CALLS} - {"fchmodat2"}  # It is newer than Debian 12's libseccomp.
    theirs = {name: library.seccomp_syscall_resolve_name_arch(arch, name.encode()) for name in names}

    assert {name: ours.get(name) for name in names} == {name: n if n >= 0 else None for name, n in theirs.items()}
    assert len(seccomp.run_filter(list(range(400)), guards_group=True)) // 8 <= 4096
