"""Installs packages from conda-forge without needing conda. Arguments: a folder, then the packages."""

import asyncio
import sys

import rattler


async def main():
    folder, *packages = sys.argv[1:]
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


asyncio.run(main())
