"""A Runner's workspace on a large repository, beside `git clone`."""

import json
import random
import statistics
import subprocess
from datetime import datetime
from itertools import pairwise

from measure import Bench, show
from runner import declare, publish

FILES = 20_000
BYTES = 200 << 20
ROUNDS = 5
EXTRA = 20
STEP = "id: s{}, risk: reversible, capabilities: [cli:touch], run: [touch, /work/repo/new]"


def make(bench: Bench, name: str, files: int) -> str:
    """A repository of text that packs to about half its size. Gives its URL."""
    folder, chance = bench.folder / name, random.Random(0)
    for number in range(files):
        text = chance.randbytes(BYTES // FILES // 2).hex()
        bench.write(f"{name}/{number % 40}/{number % 1000}/{number}.txt", text)
    git = ["git", "-C", str(folder), "-c", "user.name=b", "-c", "user.email=b@example.com"]
    for words in ("init -b main", "add -A", "-c gc.auto=0 commit -m All", "gc"):
        bench.run([*git, *words.split()])
    return folder.as_uri()


def runner(bench: Bench, system: str, url: str, steps: int) -> list[str]:
    scopes = {"read": {"risk": "read-only", "tools": ["log"]}}
    tool = {"name": system, "git": {"repository": url}, "scopes": scopes}
    bench.write(f"tree/tools/{system}.json", json.dumps(tool))
    name = f"{system}-{steps}"
    declare(bench, name, [STEP.format(n) for n in range(steps)], [])
    file = bench.folder / f"tree/runners/{name}/runner.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"workspace": {"system": system}}))
    allow = f"cli:touch,gateway:{system}.read"
    return [bench.binary, "runner", "run", name, "--catalog", publish(bench), "--allow", allow]


def checkout(bench: Bench) -> None:
    """Ours is a whole run of one step, with its preflight and the removal of its checkout."""
    large, small = make(bench, "large", FILES), make(bench, "small", 10)
    ours, clones, removals = [], [], []
    run, copy = runner(bench, "large", large, 1), bench.folder / "clone"
    for _ in range(ROUNDS):
        ours.append(bench.run(run))
        clones.append(bench.run(["git", "clone", large, str(copy)]))
        removals.append(bench.run(["rm", "-rf", str(copy)]))
    whole, clone, removal = (statistics.median(it) for it in (ours, clones, removals))
    figure = f"{whole:.2f} s, {whole / clone:.2f} times git clone"
    show("a run on 20,000 files and 200 MiB", figure, "bar: 1.5 times")
    show("git clone, and removing that", f"{clone:.2f} s, {removal:.2f} s")
    for system, url in [("small", small), ("large", large)]:
        show(f"each later step, {system} repository", later(bench, system, url), "bar: 200 ms")


def later(bench: Bench, system: str, url: str) -> str:
    """From one step's start to the next one's, by the journal."""
    command = [*runner(bench, system, url, 1 + EXTRA), "--json"]
    steps = json.loads(
        subprocess.check_output(command, env=bench.env(), stderr=subprocess.DEVNULL)
    )["steps"]
    starts = [datetime.fromisoformat(step["started_at"]) for step in steps]
    gaps = [(after - before).total_seconds() * 1e3 for before, after in pairwise(starts)]
    return f"{statistics.median(gaps):.0f} ms, at most {max(gaps):.0f}"
