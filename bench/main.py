"""Runs the benchmarks: main.py BINARY [NAME...]. The plot is left beside the binary."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import alerts
import catalog
import gateway
import hook
import hosts
import plot
import registry
import sandbox
import service
import steps
import workspace
from measure import Bench, Panel

BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "steps": steps.steps,
    "parts": steps.parts,
    "helpers": steps.helpers,
    "output": steps.output,
    "hosts": hosts.hosts,
    "items": hosts.items,
    "catalog": catalog.build,
    "registry": registry.load,
    "hook": hook.hook,
    "sandbox": sandbox.start,
    "workspace": workspace.checkout,
    "gateway": gateway.reads,
    "service": service.load,
    "gates": service.gates,
    "alerts": alerts.load,
    "storm": alerts.storm,
}


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    panels: list[Panel] = []
    for name in sys.argv[2:] or BENCHMARKS:
        if name not in BENCHMARKS:
            sys.exit(f"there is no benchmark `{name}`; choose from {', '.join(BENCHMARKS)}")
        # Beside the binary, because /tmp is often in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(dir=binary.parent) as folder:
            BENCHMARKS[name](Bench(str(binary), Path(folder), panels))
    if panels:
        binary.with_name("performance.svg").write_text(plot.svg(panels))


if __name__ == "__main__":
    main()
