"""What the hook adds to each of an agent's tool calls."""

import json
import statistics
import subprocess
import time

from measure import Bench, show

RUNBOOK = """\
schema: 1
publisher: bench
slug: hook
version: 1.0.0
title: Hook
steps:
  - {id: look, agent: Look around., risk: read-only, capabilities: [cli:ls], timeout: 1h}
  - {id: done, end: success}
"""
ROUNDS = 300
CALLS = 10_000


def event(bench: Bench, name: str, call: int) -> bytes:
    fields = {
        "hook_event_name": name,
        "cwd": str(bench.folder),
        "tool_name": "Bash",
        "tool_input": {"command": "ls -l /var/log"},
        "tool_use_id": f"call-{call}",
    }
    return json.dumps(fields).encode()


def feed(command: list[str], stdin: bytes) -> float:
    """The seconds that a command takes, started as a client starts a hook. A denial fails."""
    began = time.perf_counter()
    subprocess.run(command, env={}, input=stdin, capture_output=True, check=True)
    return time.perf_counter() - began


def make_call(bench: Bench, ours: list[str], call: int) -> float:
    """The seconds until the verdict."""
    verdict = feed(ours, event(bench, "PreToolUse", call))
    feed(ours, event(bench, "PostToolUse", call))
    return verdict


def compare(bench: Bench, ours: list[str], first: int, what: str) -> None:
    samples = [
        (make_call(bench, ours, call), feed(["/bin/cat"], event(bench, "PreToolUse", call)))
        for call in range(first, first + ROUNDS)
    ]
    mine, theirs = (statistics.median(column) for column in zip(*samples, strict=True))
    show(what, f"{mine * 1e3:.2f} ms, {mine / theirs:.2f} times cat", "bar: 4 times")
    if first == 0:
        took = {"runbooks": mine * 1e3, "starting cat": theirs * 1e3}
        bench.compare("A hook's verdict, ms (less is better)", took)


def hook(bench: Bench) -> None:
    socket = bench.folder / "socket"
    ours = [bench.binary, "hook", "--socket", str(socket), "--token", "as-supervise-gives-one"]
    runbook = bench.write("runbook.yaml", RUNBOOK)
    with subprocess.Popen(
        [bench.binary, "supervise", runbook, "--allow", "cli:ls", "--socket", str(socket)],
        env=bench.env(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as supervisor:
        try:
            while not socket.exists() and supervisor.poll() is None:
                time.sleep(0.01)
            compare(bench, ours, 0, "`hook`, verdict journalled")
            for call in range(ROUNDS, CALLS):
                make_call(bench, ours, call)
            compare(bench, ours, CALLS, f"`hook`, after {CALLS:,} calls")
        finally:
            supervisor.kill()
