"""What importing a folder of real pages costs, and what becomes of them: corpus.py BINARY DIR."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import Bench, show

ROUNDS = 5


def fence_lines(page: Path) -> set[int]:
    """Found without a Markdown parser, as a check on the importer's."""
    lines = (line.strip() for line in page.read_text(errors="replace").split("\n"))
    return {
        number
        for number, line in enumerate(lines, 1)
        if line.startswith(("```", "~~~")) and "`" not in line.lstrip("`")
    }


def corpus(bench: Bench, folder: Path) -> None:
    def importing(name: str) -> list[str]:
        return [bench.binary, "import", str(folder), "--out", str(bench.folder / name), "--json"]

    done = subprocess.run(importing("drafts"), env=bench.env(), capture_output=True, check=True)
    pages = json.loads(done.stdout)["pages"]
    bench.run([bench.binary, "validate", str(bench.folder / "drafts")])
    seconds = statistics.median(bench.run(importing(f"round-{n}")) for n in range(ROUNDS))
    show(f"import {len(pages)} pages to valid drafts", f"{seconds:.2f} s", "under 5 s")

    fates: Counter[str] = Counter()
    missed = 0
    for page in pages:
        fates.update(block["fate"] for block in page["blocks"])
        covered = {n for b in page["blocks"] for n in range(b["line"], b["end_line"] + 1)}
        missed += len(fence_lines(Path(page["page"])) - covered)
    for fate, count in fates.most_common():
        show(f"  code blocks: {fate}", str(count))
    show("  fences outside any block", str(missed), "0")
    for key in ("steps", "commands", "manual", "hosts", "gates", "params", "decisions"):
        show(f"  {key}", str(sum(page[key] for page in pages)))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: corpus.py BINARY DIR")
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(dir=binary.parent) as folder:
        corpus(Bench(str(binary), Path(folder), []), Path(sys.argv[2]).resolve())


if __name__ == "__main__":
    main()
