"""How many threads or processes can work at once."""

import os


def cores() -> int:
    """Count the cores that this process may use, which in a container can be few."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
