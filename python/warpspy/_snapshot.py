"""Sets the recent past of a recording aside."""

import contextlib
import os
from pathlib import Path

from ._command import Error, option_words, text_of
from ._profile import Profile


def own_recording() -> Path:
    """The folder that this process is recorded into."""
    if os.environ.get("WARPSPY_ANNOUNCE") and (folder := os.environ.get("WARPSPY_OUTPUT")):
        return Path(folder)
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            path = link.readlink()
            if path.suffix == ".wspy" and f".{os.getpid()}" in path.name:
                return path.parent
    raise Error("this process is not being recorded; start it with `warpspy --keep 10m`, or name a folder")


def snapshot(
    folder: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    last: str | float | None = None,
    why: str | None = None,
) -> Profile:
    """Copies what is kept in `folder`, or its `last` seconds, to the new folder `output`. Recording goes on.

    Without `folder`, it is the one that this process is recorded into. `why` goes into the summary.
    """
    options = option_words({"output": output, "last": last, "why": why})
    written = text_of(["snapshot", *options, "--", own_recording() if folder is None else folder])
    return Profile(written.removesuffix("\n"))
