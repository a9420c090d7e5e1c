"""A program that prints the offset of each block of its input file in which a text starts.

Like `unzip`, it runs in a process of its own, at a lower priority, so as not to slow the event loop.
"""

import os
import sys

BLOCK_BYTES = 32_768

if __name__ == "__main__":
    os.nice(5)
    needle = bytes.fromhex(sys.argv[1])
    for offset in range(0, os.fstat(0).st_size, BLOCK_BYTES):
        if needle in os.pread(0, BLOCK_BYTES + len(needle) - 1, offset):
            print(offset)
