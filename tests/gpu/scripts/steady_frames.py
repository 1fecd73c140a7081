"""Renders frames with CuPy and writes each whole, with one call, to a pipe, a socket and a terminal. It
speaks as steady.cu does, and is right if every reader got every byte."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
import tty

import cupy

READER = """
import hashlib, os
digest, piece = hashlib.md5(), b""
while not piece.endswith(bytes(1)):
    piece = os.read(0, 1 << 16) or bytes(1)
    digest.update(piece)
print(digest.hexdigest())
"""


def channel(kind):
    if kind == "pipe":
        return os.pipe()
    if kind == "socket":
        return tuple(end.detach() for end in socket.socketpair())
    ends = os.openpty()
    tty.setraw(ends[1])
    return ends


def render(kind, size):
    theirs, ours = channel(kind)
    reader = subprocess.Popen([sys.executable, "-c", READER], stdin=theirs, stdout=subprocess.PIPE, text=True)
    os.close(theirs)
    frame, digest = cupy.zeros(size, cupy.uint8), hashlib.md5()
    frame += 1
    started.wait()
    while not done.is_set():
        frame %= 255
        frame += 1
        data = frame.get().tobytes()
        if (written := os.write(ours, data)) != size:
            faults.append(f"a write to the {kind} ended after {written} of {size} bytes")
        digest.update(data)
    # No frame has a zero. Closing would not do, since a terminal may then drop what is still unread.
    os.write(ours, bytes(1))
    digest.update(bytes(1))
    if reader.communicate()[0].strip() == digest.hexdigest():
        right.append(kind)


SIZES = {"pipe": 1920 * 1080 * 3, "socket": 1920 * 1080 * 3, "terminal": 1 << 18}
started, done, right, faults = threading.Barrier(len(SIZES) + 1), threading.Event(), [], []
threads = [threading.Thread(target=render, args=each) for each in SIZES.items()]
for thread in threads:
    thread.start()
started.wait()
print("ready", flush=True)
sys.stdin.read()
done.set()
for thread in threads:
    thread.join()
print("right" if len(right) == len(SIZES) else f"wrong but for {right}: {faults}", flush=True)
