"""Draws the presets' terrain images beside this file: `python3 draw.py`. Needs Pillow and numpy.

A shape is a signed distance field: for each pixel, how far outside the shape it is, in px.
"""

import math
import random
import tomllib
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

Shape = NDArray[np.floating]
Point = tuple[float, float]

FOLDER = Path(__file__).parent
# A pixel is solid or air, never in between. One that is covered this much is solid, and fades
# to the scene's background, which is what makes the edges look smooth.
LEAST_COVER = 0.15


def union(*shapes: Shape) -> Shape:
    return reduce(np.minimum, shapes)


def common(*shapes: Shape) -> Shape:
    return reduce(np.maximum, shapes)


def moved(shape: Shape, right: int, down: int) -> Shape:
    margin = max(abs(right), abs(down))
    height, width = shape.shape
    padded = np.pad(shape, margin, mode="edge")
    return padded[margin - down :, margin - right :][:height, :width]


def rim(shape: Shape, right: int, down: int) -> Shape:
    """The part of a shape that moving it would uncover: its lit or its shaded side."""
    return common(shape, -moved(shape, right, down))


class Canvas:
    """The terrain of the preset `name`."""

    def __init__(self, name: str, width: int, height: int) -> None:
        scene = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
        self.file = FOLDER / scene["terrain"]
        self.width, self.height = width, height
        self.x = np.arange(width, dtype=np.float32)[np.newaxis, :] + 0.5
        self.y = np.arange(height, dtype=np.float32)[:, np.newaxis] + 0.5
        self.background = np.array(ImageColor.getrgb(scene["background"]))
        self.colors = np.zeros((height, width, 3))
        self.cover = np.zeros((height, width))
        self.random = random.Random(name)

    def disc(self, centre: Point, radius: float, squash: float = 1) -> Shape:
        return np.hypot((self.x - centre[0]) * squash, self.y - centre[1]) - radius

    def line(self, start: Point, end: Point, radius: float) -> Shape:
        x, y = self.x - start[0], self.y - start[1]
        dx, dy = end[0] - start[0], end[1] - start[1]
        along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy), 0, 1)
        return np.hypot(x - along * dx, y - along * dy) - radius

    def curve(self, start: Point, bend: Point, end: Point, radius: float) -> Shape:
        """A quadratic Bézier stroke."""
        t = np.linspace(0, 1, 33)[:, np.newaxis]
        points = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        return union(*(self.line(a, b, radius) for a, b in pairwise(points.tolist())))

    def hills(self, turns: Sequence[Point]) -> Shape:
        """Everything under a wave whose crests and troughs are `turns`, from left to right."""
        xs, ys = zip(*turns)
        place = np.interp(self.x[0], xs, range(len(xs)))
        eased = np.floor(place) + (1 - np.cos(math.pi * (place % 1))) / 2
        return self.under(np.interp(eased, range(len(ys)), ys))

    def under(self, level: NDArray[np.float64]) -> Shape:
        """Everything under the line whose y in each column is `level`."""
        return ((level - self.y) / np.hypot(1, np.gradient(level))).astype(np.float32)

    def fill(self, shape: Shape, color: str, opacity: float = 1) -> None:
        cover = np.clip(0.5 - shape, 0, 1)
        inside = cover > 0
        self.cover = np.maximum(self.cover, cover)
        share = (opacity * cover[inside] / self.cover[inside])[:, np.newaxis]
        self.colors[inside] += (ImageColor.getrgb(color) - self.colors[inside]) * share

    def body(self, shape: Shape, color: str, relief: int) -> None:
        """A solid that is lit from the upper right."""
        self.fill(shape, color)
        self.fill(rim(shape, relief // 2, -relief), "#2a1a4a", 0.2)
        self.fill(rim(shape, -relief // 4, relief // 2), "#ffffff", 0.25)

    def save(self) -> None:
        air = 255
        faded = self.background + (self.colors - self.background) * self.cover[..., np.newaxis]
        image = Image.fromarray(faded.round().astype(np.uint8))
        image = image.quantize(air, Image.Quantize.MAXCOVERAGE, kmeans=1)
        image.putpalette((image.getpalette() or []) + [0, 0, 0])
        image.paste(air, mask=Image.fromarray(self.cover < LEAST_COVER))
        image.save(self.file, optimize=True, transparency=air)


def land(c: Canvas, shape: Shape, top: Shape, soil: Sequence[str], grass: Sequence[str]) -> None:
    """Layers of `soil` with pebbles in them, under turf that follows the edge of `top`."""
    c.fill(shape, soil[0])
    for layer, color in enumerate(soil[1:], 1):
        ripple = 7 * np.sin(c.x / 47 + 2.1 * layer) + 3 * np.sin(c.x / 19 + layer)
        c.fill(common(shape, moved(top, 0, 20 + 30 * layer) + ripple), color)
    rows, columns = np.nonzero(common(shape + 12, top + 38) < 0)
    for index in c.random.sample(range(len(rows)), len(rows) // 2200):
        pebble = c.disc((int(columns[index]), int(rows[index])), c.random.uniform(2, 5), 0.65)
        c.fill(pebble, c.random.choice(["#ffe9c9", "#2a1a2a"]), 0.2)
    turf = -top - 15 - 7 * np.abs(np.sin(c.x / 7))
    c.fill(common(shape, turf - 5), "#2a1a2a", 0.2)
    c.fill(common(shape, turf), grass[0])
    c.fill(common(shape, -top - 7), grass[1])


def island(c: Canvas, at: Point, reach: float, soil: Sequence[str], grass: Sequence[str]) -> None:
    x, y = at
    top = c.hills([(x - 1.5 * reach, y + 0.3 * reach), (x, y), (x + 1.5 * reach, y + 0.3 * reach)])
    crags = [(-1.2, 0), (-0.78, 0.46), (-0.56, 0.52), (-0.36, 0.8), (-0.2, 0.78), (0.06, 1.08)]
    crags += [(0.28, 0.74), (0.46, 0.7), (0.64, 0.44), (0.82, 0.4), (1.2, 0)]
    keel = np.interp((c.x[0] - x) / reach, *np.transpose(crags))
    land(c, common(top, -c.under(y + keel * reach)), top, soil, grass)


def tree(c: Canvas, foot: Point, size: float, leaves: Sequence[str]) -> None:
    x, y = foot
    c.body(c.line((x, y + 10), (x, y - size), 0.16 * size), "#8a5a3c", 6)
    tufts = [(-0.48, 1.25, 0.5), (0.48, 1.28, 0.5), (0, 1.62, 0.6)]
    for (dx, up, radius), color in zip(tufts, leaves):
        c.body(c.disc((x + dx * size, y - up * size), radius * size), color, round(size / 6))


def mushroom(c: Canvas, foot: Point, size: float) -> None:
    x, y = foot
    brim = y - 0.75 * size
    c.body(c.line((x, y + 8), (x, brim), 0.27 * size), "#fff1d6", 8)
    cap = common(c.disc((x, brim), 0.72 * size, 0.8), c.y - brim) - 0.12 * size
    c.body(cap, "#ef5350", 7)
    for dx, up, radius in [(-0.55, 0.2, 0.12), (-0.1, 0.52, 0.15), (0.5, 0.26, 0.16)]:
        c.fill(c.disc((x + dx * size, brim - up * size), radius * size), "#fff1d6")


def cloud(c: Canvas, centre: Point, size: float) -> None:
    x, y = centre
    base = c.line((x - size, y), (x + size, y), 0.42 * size)
    puffs = [(-0.42, 0.36, 0.5), (0.3, 0.44, 0.64)]
    shape = union(base, *(c.disc((x + dx * size, y - up * size), r * size) for dx, up, r in puffs))
    c.fill(shape, "#ffffff")
    c.fill(rim(shape, 3, -7), "#dfe7fa")


def ramp(c: Canvas, start: Point, bend: Point, end: Point) -> None:
    plank = c.curve(start, bend, end, 9)
    c.fill(plank, "#9c6238")
    c.body(plank + 2, "#e3a763", 5)
    joints = np.abs((c.x + 0.3 * c.y) % 58 - 29) - 0.7
    c.fill(common(plank + 2, joints), "#9c6238", 0.6)
    for bolt in (start, end):
        c.fill(c.disc(bolt, 2.8), "#6b4226")


def bumper(c: Canvas, centre: Point, radius: float, color: str) -> None:
    c.body(c.disc(centre, radius), color, 5)
    c.fill(np.abs(c.disc(centre, 0.52 * radius)) - 0.11 * radius, "#ffffff", 0.9)


def rainbow_bowl(c: Canvas, centre: Point, radius: float) -> None:
    x, y = centre
    lip = y + 0.3 * radius
    bands = ["#f0625d", "#f9a04b", "#fbd85d", "#6ccb77", "#4aa3e8", "#8f76dd"]
    hollow = -c.disc(centre, radius - 5 * len(bands))
    for index, color in enumerate(bands):
        c.fill(common(c.disc(centre, radius - 5 * index), hollow, lip - c.y), color)
    for side in (-1, 1):
        cloud(c, (x + side * 0.89 * radius, lip + 4), 27)


def playground() -> Canvas:
    c = Canvas("playground", 1280, 720)
    soil, grass = ["#c98d5a", "#b0744b", "#935c41", "#764839", "#5c3833"], ["#4aa95a", "#7fd163"]
    leaves = ["#2f9160", "#3aa468", "#54bb6c"]

    for radius, color in [(58, "#fff0b3"), (49, "#ffdd70"), (38, "#ffc83d")]:
        c.fill(c.disc((1120, 104), radius), color)
    cloud(c, (1068, 150), 32)

    tree(c, (205, 250), 40, ["#e8779f", "#f08fb0", "#f9aec6"])
    island(c, (195, 250), 104, soil, grass)
    rainbow_bowl(c, (630, 270), 150)
    ramp(c, (1190, 238), (1080, 310), (950, 306))
    ramp(c, (862, 372), (960, 462), (1075, 436))
    bumper(c, (392, 372), 19, "#8f76dd")
    bumper(c, (322, 446), 15, "#21b3b0")
    bumper(c, (880, 196), 17, "#f0625d")

    tree(c, (838, 602), 46, leaves)
    mushroom(c, (432, 596), 44)
    mushroom(c, (1236, 512), 26)
    turns = [(-50, 450), (225, 672), (440, 594), (630, 668), (835, 600), (1050, 674), (1300, 490)]
    ground = c.hills(turns)
    land(c, ground, ground, soil, grass)
    return c


def hills() -> Canvas:
    c = Canvas("hills", 1024, 640)
    soil, grass = ["#7a5a58", "#664a50", "#533c48", "#412f40", "#322538"], ["#2f8a62", "#55b877"]
    tree(c, (742, 424), 40, ["#1f6f5a", "#278063", "#35966c"])
    island(c, (470, 236), 80, soil, grass)
    ground = c.hills(
        [(-20, 380), (170, 560), (340, 472), (530, 590), (740, 420), (930, 548), (1080, 470)]
    )
    land(c, ground, ground, soil, grass)
    return c


def galton() -> Canvas:
    c = Canvas("galton", 696, 800)
    middle, pitch, rows = c.width / 2, 24, 16
    first_row, row_height, bins = 222, 19, 530

    # The slopes of the hopper meet in a throat for nearly four balls abreast. Three can jam it.
    aside = np.abs(c.x - middle)
    slope = (180 - 0.3 * aside - c.y) / math.hypot(1, 0.3)
    hopper = common(slope, 11 - aside, c.y - 200)
    c.fill(hopper, "#39466e")
    c.fill(common(hopper, -hopper - 4), "#8494c7")

    for row in range(rows):
        offset = (c.x - middle + (row + 1) % 2 * pitch / 2) % pitch - pitch / 2
        c.fill(np.hypot(offset, c.y - first_row - row * row_height) - 5, "#8494c7")
    from_wall = (c.x - middle) % pitch - pitch / 2
    c.fill(np.hypot(from_wall, np.minimum(c.y - bins, 0)) - 1.5, "#8494c7")
    return c


def hourglass() -> Canvas:
    c = Canvas("hourglass", 640, 800)
    middle, neck, top, bottom = c.width / 2, 400, 44, 756

    # Half the glass's inner width at each height: a neck for 14 grains abreast, as ten can arch
    # over and jam it, and funnels that are steeper than sand can stand on.
    aside, along = np.abs(c.x - middle), np.abs(c.y - neck)
    flare = 1.15 * np.hypot(along, 14) - 16
    half_width = 23 + 255 * np.tanh((flare / 255) ** 1.5) ** (1 / 1.5)
    inside = (aside - half_width) / np.hypot(1, np.gradient(half_width, axis=0))
    glass = common(np.abs(inside - 4) - 4, top - c.y, c.y - bottom)
    c.fill(glass, "#8fc7dd")
    c.fill(common(glass, 5 - inside), "#d9f1f8")

    for side in (-1, 1):
        post = middle + side * 300
        c.body(c.line((post, top), (post, bottom), 6), "#9c6238", 4)
    for y in (top - 14, bottom + 14):
        plank = c.line((22, y), (c.width - 22, y), 14)
        c.fill(plank, "#9c6238")
        c.body(plank + 2, "#c98a4e", 5)
    return c


def pool() -> Canvas:
    c = Canvas("pool", 1280, 720)

    # The table is the same in each quarter, so all is measured from its middle.
    aside, along = np.abs(c.x - 640), np.abs(c.y - 360)
    beyond = np.maximum(aside - 560, along - 280)
    corner, side = np.hypot(aside - 568, along - 288), np.hypot(aside, along - 300)
    corner_jaws = np.abs(aside - along - 280) / math.sqrt(2) - 27
    side_jaws = aside - 25 - 0.3 * (300 - along)
    jaws = common(union(corner_jaws, side_jaws), np.minimum(aside - 568, 0) + beyond - 20)
    pockets = union(corner - 25, side - 25)
    c.fill(common(-beyond, -jaws, -pockets), "#12613f")
    c.fill(common(16 - beyond, -pockets), "#4a2a18")
    c.fill(common(19 - beyond, -pockets), "#7a4a28")
    c.fill(common(62 - beyond), "#5c361e")
    c.fill(common(12 - beyond, -pockets, pockets - 6), "#c9a25e")
    sights = [(x, 320) for x in (140, 280, 420)] + [(600, y) for y in (0, 140)]
    for x, y in sights:
        c.fill(np.abs(aside - x) + np.abs(along - y) - 5, "#f3e6c8")
    return c


if __name__ == "__main__":
    for draw in (playground, hills, galton, hourglass, pool):
        draw().save()
