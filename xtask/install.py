"""Installs conda-forge packages without conda: install.py CACHE PREFIX SPEC..."""

import asyncio
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

RATTLER_VERSION = "0.30.0"


def import_rattler(cache):
    """Installs py-rattler into the cache on first use, and leaves the user's Python as it is."""
    directory = cache / f"py-rattler-{RATTLER_VERSION}"
    if not directory.exists():
        print(f"    fetching the installer, py-rattler {RATTLER_VERSION}", flush=True)
        python = sys.executable
        if not importlib.util.find_spec("pip"):
            venv.create(cache / "pip", with_pip=True, clear=True)
            python = cache / "pip" / "bin" / "python"
        partial = cache / "py-rattler-partial"
        shutil.rmtree(partial, ignore_errors=True)
        options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--target", partial]
        environment = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore", "PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
        command = [python, "-m", "pip", "install", *options, f"py-rattler=={RATTLER_VERSION}"]
        subprocess.run(command, check=True, env=environment)
        partial.rename(directory)
    sys.path.insert(0, str(directory))
    return importlib.import_module("rattler")


async def install(cache, prefix, specs):
    rattler = import_rattler(cache)
    print("    reading the conda-forge index", flush=True)
    gateway = rattler.Gateway(cache_dir=cache / "index", show_progress=True)
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    megabytes = sum(record.size or 0 for record in records) // 1_000_000
    print(f"    fetching {len(records)} packages, {megabytes} MB", flush=True)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=True)


def main():
    if sys.version_info < (3, 10):
        sys.exit(f"python3 is {sys.version.split()[0]}, and the installer needs 3.10 or later")
    cache, prefix, *specs = sys.argv[1:]
    try:
        asyncio.run(install(Path(cache), Path(prefix), specs))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")


main()
