"""What it takes to start a program in a Sandbox and see it gone, beside bubblewrap."""

from pathlib import Path

from measure import Bench, show
from runner import declare, publish

ROUNDS = 15
EXTRA = 40
BUBBLEWRAP = (
    "bwrap --unshare-all --die-with-parent --new-session --ro-bind /usr /usr"
    " --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
    " --proc /proc --dev /dev --tmpfs /tmp"
)
STEP = "id: s{}, risk: read-only, capabilities: ['cli:true'], run: ['true']"


def start(bench: Bench) -> None:
    """Each of a Runner's commands has its own Sandbox, so this times a longer run less a shorter.

    Ours therefore includes the step's synced journal entry, and its allowlist of programs.
    """
    counts = [1, 1 + EXTRA]
    for count in counts:
        declare(bench, f"steps-{count}", [STEP.format(n) for n in range(count)], [])
    run = [bench.binary, "runner", "run", "--catalog", publish(bench), "--allow", "cli:true"]
    ours = [[*run, f"steps-{count}"] for count in counts]
    fallback = [["env", "RUNBOOKS_SANDBOX=bubblewrap", *command] for command in ours]
    work = Path(bench.write("work/empty", "")).parent
    line = f"{BUBBLEWRAP} --bind '{work}' /work /bin/true\n"
    theirs = [["bash", "-ec", line * count + ":"] for count in counts]

    took = bench.medians([*ours, *fallback, *theirs], ROUNDS)
    native, wrapped, bare = ((took[n + 1] - took[n]) / EXTRA * 1e3 for n in (0, 2, 4))
    bench.compare(
        "A Sandbox from start to gone, ms (less is better)",
        {"runbooks": native, "bubblewrap": bare},
    )
    for what, millis, bar in [
        ("a Sandbox, from start to gone", native, "bar: 1 time"),
        ("the same, falling back to bubblewrap", wrapped, ""),
    ]:
        show(what, f"{millis:.2f} ms, {millis / bare:.2f} times bwrap", bar)
