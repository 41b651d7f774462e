"""Draw terminal.svg from a real run on the example, in a terminal 80 columns wide."""

import os
import pty
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).parent
# Without this, every row would be a proof, and the picture would not show what falsify says of a weak test.
WEAK = """
[[mutant]]
id = "starts-thinking"
replace = { from = "closed < 0", to = "False" }
falsifier = "tests/test_parsers.py::test_closed"
"""
SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix {{ font: {char_height}px/{line_height}px "DejaVu Sans Mono", Menlo, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def output_in_a_terminal(root: Path) -> str:
    ours, theirs = pty.openpty()
    env = {**os.environ, "COLUMNS": "80", "TERM": "xterm-256color", "NO_COLOR": ""}
    command = [sys.executable, "-m", "falsify", "check"]
    with subprocess.Popen(command, cwd=root, env=env, stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        data = b""
        with suppress(OSError):  # how a terminal says that it has closed
            while part := os.read(ours, 4096):
                data += part
    return data.decode().replace("\r\n", "\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(DOCS.parent / "examples" / "chat", Path(folder, "chat")))
        with (root / "mutants" / "parsers.toml").open("a", encoding="utf-8") as spec:
            spec.write(WEAK)
        console = Console(record=True, width=80)
        console.print(Text("$ falsify check", "bold"), Text.from_ansi(output_in_a_terminal(root).rstrip()), sep="\n")
    console.save_svg(str(DOCS / "terminal.svg"), title="falsify", code_format=SVG, unique_id="falsify")


if __name__ == "__main__":
    main()
