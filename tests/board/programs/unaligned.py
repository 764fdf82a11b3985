"""unaligned.py heap|frames: works in place with numpy, and prints each result's checksum."""

import mmap
import os
import random
import sys
import zlib

import numpy as np

BYTES = 1 << 16
if sys.argv[1] == "heap":
    memory = mmap.mmap(-1, BYTES)
else:
    memory = mmap.mmap(os.open("/dev/uio0", os.O_RDWR), BYTES, offset=mmap.PAGESIZE)
memory[:] = random.Random(3).randbytes(BYTES)
image = np.frombuffer(memory, np.uint8, 101 * 67 * 3).reshape(101, 67, 3)
sound = np.frombuffer(memory, np.int16, 5001, offset=2)
levels = np.frombuffer(memory, np.float32, 3001, offset=40004)
levels[:] = np.arange(3001) / 7
window = image[3:90, 5:50]
results = [window.copy(), window.mean(), window.max(axis=1), window.astype(np.float64)]
results += [image[1:] > 99, np.diff(sound), sound[1:] // 3, levels * 1.5, np.sqrt(levels)]
window[...] = 255 - window
levels += 1
sound[::3] = 5
for result in [*(it.tobytes() for it in results), memory[1:1000], memory[:]]:
    print(zlib.crc32(result))
