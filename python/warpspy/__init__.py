"""warpspy, a CUDA profiler: profile a block of code, and read any profile as tables."""

from ._command import Error
from ._profile import Profile, Table, open
from ._recording import Recording, profile
from ._snapshot import snapshot

__all__ = ["Error", "Profile", "Recording", "Table", "open", "profile", "snapshot"]
