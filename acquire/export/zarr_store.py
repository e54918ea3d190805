"""A store for Zarr files that nobody reads until all of them have been written."""

import asyncio

from zarr.abc.buffer import Buffer
from zarr.storage import LocalStore


class StagingStore(LocalStore):
    """Writes each file under its own name at once.

    Zarr's own store writes it under another and renames it. Among an export's thousands of files,
    Windows would refuse one of those renames because a virus scanner had the file open.
    """

    def set_sync(self, key: str, value: Buffer) -> None:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(value.to_bytes())

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self.set_sync, key, value)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)
