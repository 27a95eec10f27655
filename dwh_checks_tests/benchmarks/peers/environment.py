"""The peers' virtual environment. It is built again when its requirements change."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from ..data import HOME


def tool(name):
    """The path of a program in the environment."""
    folder = HOME / "peers"
    wanted = Path(__file__).with_name("requirements.txt").read_text()
    wanted += "".join(f"{package}=={version(package)}\n" for package in ("dagster", "duckdb"))
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        _build(folder, wanted)
        installed.write_text(wanted)
    return folder / "bin" / name


def _build(folder, requirements):
    print("installing the peers", file=sys.stderr)
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv is None:
        raise RuntimeError("The peers are installed with uv. Run: pip install uv")
    subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, "--requirements", "-"]
    subprocess.run(install, input=requirements, text=True, check=True)
