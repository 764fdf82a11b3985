"""The CPU's side of the ring, as in ring.c. ring.h describes its layout.

python3 ring.py socmem.toml frames [MAPPING]
"""

import itertools
import sys
from typing import Any, Optional

import numpy
import socmem

SLOTS, HEIGHT, WIDTH = 3, 1080, 1920
FRAME_BYTES = 4 * HEIGHT * WIDTH
FREE, FULL, LAST = 0, 1, 2
PATIENCE_MS = 20000


def give_back(ring: socmem.Buffer, slot: int) -> None:
    ring.store(64 * slot, FREE)
    ring.sync_for_device(64 * slot, 4)


def frame_at(ring: socmem.Buffer, offset: int) -> Any:
    ring.sync_for_cpu(offset, FRAME_BYTES)
    if ring.mapping_type == "cached":
        return ring.array(dtype="uint32", shape=(HEIGHT, WIDTH), offset=offset)
    # numpy would be slow in uncached memory, or end with SIGBUS, so there it gets a copy.
    frame = numpy.empty((HEIGHT, WIDTH), "uint32")
    ring.read_into(frame, offset)
    return frame


def main(config: str, name: str, mapping: Optional[str] = None) -> int:
    received = dropped = torn = 0
    with socmem.open_region(name, config=config, mapping=mapping) as ring:
        if len(ring) < 4096 + SLOTS * FRAME_BYTES:
            sys.exit("the ring needs a region of 24 MiB, and this has {} bytes".format(len(ring)))
        for slot in range(SLOTS):
            give_back(ring, slot)
        # Here you would give your design ring.physical_address, and start it.
        print("ready", flush=True)

        for slot in itertools.cycle(range(SLOTS)):
            ring.wait(64 * slot, mask=FULL, value=FULL, timeout_ms=PATIENCE_MS)
            number = ring.load(64 * slot + 4)
            dropped = number - received
            if ring.load(64 * slot) & LAST:
                break
            frame = frame_at(ring, 4096 + slot * FRAME_BYTES)
            # Your own work goes here. The stand-in sets every pixel to its frame's number.
            torn += not frame.min() == frame.max() == number
            received += 1
            give_back(ring, slot)
    print("{} frames received, {} dropped, {} torn".format(received, dropped, torn))
    return int(torn > 0)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit("usage: ring.py CONFIG REGION [MAPPING]")
    sys.exit(main(*sys.argv[1:]))
