"""Declaring a Runner whose steps need no model."""

import json

from measure import Bench


def declare(bench: Bench, name: str, steps: list[str], tools: list[str]) -> None:
    """Adds it to the catalog in the folder `tree`. Each step is the inside of a YAML mapping."""
    head = f"schema: 1\npublisher: bench\nslug: {name}\nversion: 1.0.0\ntitle: Work\nsteps:\n"
    listed = "".join(f"  - {{{step}}}\n" for step in [*steps, "id: done, end: success"])
    bench.write(f"tree/runbooks/bench/{name}/runbook.yaml", head + listed)
    runner = {
        "name": name,
        "description": "Works.",
        "trigger": "manual",
        "model": "none",
        "sandboxProfile": "qa-no-egress",
        "owners": [{"team": "bench"}],
        "allowedTools": tools,
        "runbook": f"bench/{name}@1.0.0",
    }
    bench.write(f"tree/runners/{name}/runner.json", json.dumps(runner))


def publish(bench: Bench) -> str:
    """Gives the catalog's path."""
    tree = str(bench.folder / "tree")
    bench.run([bench.binary, "publish", tree])
    return tree
