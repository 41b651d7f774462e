"""A seccomp filter under which a process can compute and read files, and do nothing else. Linux only.

Any other system call is not made, and raises SIGSYS.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Iterable

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""For each architecture, its column in the tables below, and the kernel's name for it."""
_ON_DESCRIPTORS = """
    read 0 63  write 1 64  readv 19 65  writev 20 66  pread64 17 67  close 3 57  fstat 5 80  lseek 8 62  fcntl 72 25
    getdents64 217 61  recvfrom 45 207  getsockname 51 204  getsockopt 55 209  epoll_ctl 233 21  epoll_wait 232 -
    epoll_pwait 281 22  ioctl 16 29  sendto 44 206
"""
_HARMLESS = """
    stat 4 -  lstat 6 -  newfstatat 262 79  statx 332 291  access 21 -  faccessat 269 48  faccessat2 439 439
    readlink 89 -  readlinkat 267 78  getcwd 79 17  munmap 11 215  mremap 25 216  mprotect 10 226  madvise 28 233
    brk 12 214  mbind 237 235  futex 202 98  sched_yield 24 124  sched_getaffinity 204 123  rseq 334 293
    set_robust_list 273 99  rt_sigaction 13 134  rt_sigprocmask 14 135  rt_sigreturn 15 139  sigaltstack 131 132
    restart_syscall 219 128  setitimer 38 103  clock_gettime 228 113  clock_getres 229 114  gettimeofday 96 169
    time 201 -  times 100 153  getrusage 98 165  getrandom 318 278  getpid 39 172  getppid 110 173  gettid 186 178
    getuid 102 174  geteuid 107 175  getgid 104 176  getegid 108 177  uname 63 160  sysinfo 99 179  exit 60 93
    exit_group 231 94  pipe2 293 59  socketpair 53 199  epoll_create1 291 20  mmap 9 222
"""
_CONDITIONAL = "open 2 -  openat 257 56  clone 56 220  clone3 435 435"
_LOAD, _EQUALS, _HAS_BITS, _ANSWER = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRAP = (_ANSWER, 0, 0, 0x7FFF0000), (_ANSWER, 0, 0, 0x30000)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_THREAD = 0x10000
_IOCTLS = (0x5401, 0x802C542A, 0x5413, 0x5421, 0x5451)  # is it a terminal, and how wide; do not block; close on exec
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER, _READ_ONLY = 38, 22, 2, 1
Instruction = tuple[int, int, int, int]
"""In classic BPF. A jump gives how many instructions to skip if its test holds, and if not."""


def restrict(forbidden: Iterable[int]) -> bool:
    """Restrict this process, which has one thread, and keep it from the `forbidden` descriptors. False if it cannot."""
    if os.uname().machine not in _MACHINES or sys.maxsize < 1 << 32:
        return False
    library = ctypes.CDLL(None)
    with open("/proc/self/maps", "rb") as maps:
        for line in [line for line in maps if line.split()[1] in (b"rw-s", b"rwxs")]:  # such as a database's index
            start, end = (int(bound, 16) for bound in line.split()[0].split(b"-"))
            library.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _READ_ONLY)
    code = b"".join(struct.pack("=HBBI", *each) for each in _program(*_MACHINES[os.uname().machine], forbidden))
    buffer = ctypes.create_string_buffer(code)
    library.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    return not library.prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER), program)


def _program(column: int, architecture: int, forbidden: Iterable[int]) -> list[Instruction]:
    def numbers(table: str) -> dict[str, int]:
        words = table.split()
        pairs = zip(words[::3], words[1 + column :: 3], strict=True)
        return {name: int(number) for name, number in pairs if number != "-"}

    def argument(place: int) -> Instruction:
        return _LOAD, 0, 0, 16 + 8 * place

    def when(value: int, *then: Instruction) -> list[Instruction]:
        return [(_EQUALS, 0, len(then), value), *then]

    def by_bits(place: int, bits: int, if_set: Instruction, if_not: Instruction) -> list[Instruction]:
        return [argument(place), (_HAS_BITS, 0, 1, bits), if_set, if_not]

    bodies = {
        "open": by_bits(1, _WRITING, _TRAP, _ALLOW),
        "openat": by_bits(2, _WRITING, _TRAP, _ALLOW),
        "clone": by_bits(0, _THREAD, _ALLOW, _TRAP),
        "clone3": [(_ANSWER, 0, 0, 0x50000 | errno.ENOSYS)],  # its flags cannot be seen, and callers fall back to clone
        "ioctl": [argument(1), *(each for request in _IOCTLS for each in when(request, _ALLOW)), _TRAP],
        "sendto": [argument(5), *when(0, _ALLOW), _TRAP],  # with no address, as an event loop wakes itself
    }
    load_call = (_LOAD, 0, 0, 0)
    code = [(_LOAD, 0, 0, 4), (_EQUALS, 1, 0, architecture), _TRAP, load_call]
    for name, number in numbers(_HARMLESS + _CONDITIONAL).items():
        code += when(number, *bodies.get(name, [_ALLOW]))
    code += [argument(0), *(each for descriptor in forbidden for each in when(descriptor, _TRAP)), load_call]
    for name, number in numbers(_ON_DESCRIPTORS).items():
        code += when(number, *bodies.get(name, [_ALLOW]))
    return [*code, _TRAP]
