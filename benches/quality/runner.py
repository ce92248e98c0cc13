"""What the scripts in this folder share: the pictures in a folder, and the Rust half of the benchmark."""

import subprocess
from pathlib import Path


def files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def bench(command: str, *folders: Path) -> str:
    """Runs one command of the Rust benchmark and gives what it printed."""
    arguments = ["cargo", "bench", "--quiet", "--bench", "quality", "--", command, *(str(f.resolve()) for f in folders)]
    return subprocess.check_output(arguments, cwd=Path(__file__).parent, text=True)
