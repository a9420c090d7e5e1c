"""A cap on the memory of a benchmark that runs the app in its own process."""

import resource

CAP_BYTES = 2 * 1024**3


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
