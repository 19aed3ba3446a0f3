"""A workspace's files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from fastapi.responses import StreamingResponse

from chainwf.service import files
from chainwf.service.http.dependencies import Here, Limit, attachment, paged
from chainwf.service.records import File

_PART_BYTES = 1 << 20

router = APIRouter(tags=["files"])


class Download(StreamingResponse):
    media_type = "application/octet-stream"


_BYTES = {"requestBody": {"content": {Download.media_type: {"schema": {"type": "string", "format": "binary"}}}}}


def download_of(path: Path, name: str) -> Download:
    """The file is opened at once, so it may be replaced or removed while it is sent."""
    file = path.open("rb")
    size = os.fstat(file.fileno()).st_size

    def parts() -> Iterator[bytes]:
        with file:
            for start in range(0, size, _PART_BYTES):
                yield file.read(min(_PART_BYTES, size - start))

    return Download(parts(), headers={"content-length": str(size), **attachment(name)})


@router.get("/files", response_model=list[File])
def list_files(access: Here, request: Request, folder: str = "", after: str = "", limit: Limit = 1_000) -> Response:
    return paged(request, files.listed(access, folder, after, limit), limit, "after", "path")


@router.get("/files/{path:path}", response_class=Download)
def download_file(access: Here, path: str) -> Response:
    return download_of(files.existing(access, path), Path(path).name)


@router.put("/files/{path:path}", openapi_extra=_BYTES)
async def upload_file(
    access: Here, request: Request, path: str, replace: Annotated[bool, Query(description="If it exists.")] = True
) -> File:
    """The body is the file. It appears whole or not at all."""
    size = int(request.headers.get("content-length", 0))
    async with contextmanager_in_threadpool(files.receiving(access, path, replace, size)) as take:
        async for part in request.stream():
            await run_in_threadpool(take, part)
    return files.described(access, path)


@router.delete("/files/{path:path}", status_code=204)
def delete_file(access: Here, path: str) -> None:
    """A folder goes with all that it holds."""
    files.delete(access, path)
