"""Holds back `fork` while a thread imports or compiles: the child would wait for it for ever."""

# Fork handlers run from the last registered to the first. Ours must come before those of logging
# and of the thread pools, which take locks that the thread that we wait for may need.
import concurrent.futures.thread  # noqa: F401
import os
import threading

no_fork = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release
    )
