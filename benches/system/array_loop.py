"""Times a loop of `edit` and `step` with arrays beside the bare tick: `array_loop.py URL`."""

import io
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from websockets.sync.client import connect

TICKS = 200
ROUNDS = 9
STEP = json.dumps({"cmd": "step", "fields": ["id", "x", "y", "vx", "vy"], "format": "npy"})

with connect(sys.argv[1], max_size=None) as socket:

    def ask(message: str | bytes) -> Any:
        socket.send(message)
        reply = json.loads(socket.recv())
        assert reply["ok"], reply
        return reply

    def bare() -> None:
        ask(json.dumps({"cmd": "step", "ticks": TICKS}))

    # `np.load` and `np.save` take as long as a tick. While the count of balls stays the same, so
    # do both files' headers, and only the records need to be read and written.
    ask(STEP)
    sample = socket.recv(decode=False)
    first = np.load(io.BytesIO(sample))
    edit = np.zeros(len(first), [("id", "u8"), ("vx", "f8"), ("vy", "f8")])
    file = io.BytesIO()
    np.save(file, edit)
    header = file.getvalue()[: -edit.nbytes]

    def observe() -> Any:
        ask(STEP)
        array = socket.recv(decode=False)
        return np.frombuffer(array, first.dtype, offset=len(sample) - first.nbytes)

    def observing() -> None:
        for _ in range(TICKS):
            observe()

    def steering() -> None:
        for _ in range(TICKS):
            balls = observe()
            # A quarter turn changes every velocity, and keeps the gas as hot as it was.
            edit["id"], edit["vx"], edit["vy"] = balls["id"], balls["vy"], -balls["vx"]
            ask(header + edit.tobytes())
        [ball] = ask(json.dumps({"cmd": "get", "ids": [int(edit["id"][0])]}))["balls"]
        assert ball["vx"] == edit["vx"][0]

    def tick_ms(run: Callable[[], None]) -> tuple[float, float]:
        """Gives the time that passes, and the CPU time of this process."""
        start, cpu = time.perf_counter(), time.process_time()
        run()
        scale = 1e3 / TICKS
        return (time.perf_counter() - start) * scale, (time.process_time() - cpu) * scale

    rounds = [[tick_ms(run) for run in (bare, observing, steering)] for _ in range(ROUNDS)]

for index, name in enumerate(["the bare tick", "step with an array", "edit and step with arrays"]):
    ms = statistics.median(each[index][0] for each in rounds)
    own = statistics.median(each[index][1] for each in rounds)
    ratio = statistics.median(each[index][0] / each[0][0] for each in rounds)
    print(f"{name}: {ms:.2f} ms, {ratio:.2f} times the bare tick; Python's own CPU {own:.2f} ms")
