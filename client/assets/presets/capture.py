"""Takes the pictures of the presets for the Scene panel, with the real window.

    python3 client/assets/presets/capture.py target/release/ballpit [PRESET ...]

It needs Pillow, Xvfb and xdotool, and no zenity. With no names it takes every preset's.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

SIZE = (176, 99)
# Enough for a thumbnail, and it keeps the page's download small.
COLORS = 48
# How many ticks each preset runs before it shows its point.
USUAL_TICKS = 120
TICKS = {"galton": 900, "hourglass": 600, "pile": 400, "cradle": 60, "pool": 45, "race": 300}


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start(*command: str) -> tuple[subprocess.Popen[str], str]:
    """Gives the process and the last word of the first line that it prints."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert process.stdout
    return process, process.stdout.readline().split()[-1]


def capture(ballpit: str, preset: str) -> Image.Image:
    process, url = start(ballpit, preset, "--paused", "--seed", "1", "--bind", "127.0.0.1:0")
    try:
        output(ballpit, "send", "--url", url, "step", f"ticks={TICKS.get(preset, USUAL_TICKS)}")
        # With no file dialog, the window saves to the current folder.
        while not (saved := sorted(Path().glob("ballpit-*.png"))):
            time.sleep(3)
            output("xdotool", "mousemove", "300", "20", "key", "c")
            time.sleep(1)
    finally:
        process.terminate()
        process.wait()
    picture = Image.open(saved[0]).convert("RGB")
    for path in saved:
        path.unlink()
    background = max(picture.getcolors(picture.width * picture.height) or [])[1]
    if picture.width / picture.height > 2 or picture.width < picture.height:
        return ImageOps.pad(picture, SIZE, Image.Resampling.LANCZOS, background)
    return ImageOps.fit(picture, SIZE, Image.Resampling.LANCZOS, centering=(0.5, 1))


def main() -> None:
    folder, ballpit = Path(__file__).resolve().parent, os.path.abspath(sys.argv[1])
    presets = sys.argv[2:] or [line.split()[0] for line in output(ballpit, "scenes").splitlines()]
    display, number = start("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset")
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        os.environ.update(DISPLAY=f":{number}", DBUS_SESSION_BUS_ADDRESS="disabled:", HOME=home)
        try:
            for preset in presets:
                picture = capture(ballpit, preset).quantize(COLORS, Image.Quantize.FASTOCTREE)
                picture.save(folder / f"{preset}.png", optimize=True)
        finally:
            display.terminate()


main()
