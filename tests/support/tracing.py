"""Running Python under strace, to learn every address that it or its libraries try to reach."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

from tests.support.manual import ROOT

# Telemetry goes quiet by itself in CI, or after a choice that is kept in the home folder.
_KEPT_VARIABLES = ("PATH", "LANG")


@dataclass
class Traced:
    out: str
    err: str
    addresses: set


def run_traced(folder, *arguments):
    """In `folder`/work, as a new user would."""
    home, work, trace = folder / "home", folder / "work", folder / "trace"
    for made in (home, work):
        made.mkdir(exist_ok=True)
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "-qq", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace]
    env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    ran = subprocess.run(
        [*strace, sys.executable, *map(str, arguments)],
        cwd=work,
        env=env | {"HOME": str(home), "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "htons(53)" not in trace.read_text(), "a name was looked up"  # maybe on loopback
    found = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]*)"', trace.read_text())
    return Traced(ran.stdout, ran.stderr, set(found))
