"""A generated empty mine roadway: a moving belt, spray, vibration, sweeping lamps and noise."""

import cv2
import numpy as np

_BELT_TEXTURE = (64, 4099)  # across and along: long, so that the coal does not come round soon
_BELT_SPEED = 61.7  # texture rows a second
_TINT = np.array([[0.94], [1.0], [1.03]])


class SensorNoise:
    """Fresh Gaussian noise for each frame, cut from one pool because drawing it anew is slow."""

    def __init__(self, shape, sigma, seed=0):
        self._random = np.random.default_rng(seed)
        self._shape = shape
        self._count = int(np.prod(shape))
        self._pool = self._random.standard_normal(4 * self._count, np.float32) * sigma

    def add_to(self, grey):
        start = self._random.integers(3 * self._count)
        noise = self._pool[start : start + self._count].reshape(self._shape)
        return cv2.add(grey, noise, dtype=cv2.CV_8U)


def texture(random, size, finest=2):
    """Rock-like texture of unit variance, with detail at each scale from `finest` pixels up."""
    width, height = size
    total = np.zeros((height, width), np.float32)
    for scale in finest * 2 ** np.arange(5):
        shape = (int(height / scale) + 2, int(width / scale) + 2)
        total += cv2.resize(random.standard_normal(shape, np.float32), size, None, 0, 0, 2)
    return total / total.std()


def glow(size, x, y, radius):
    """A round patch of light that peaks at 1. Its place and radius are fractions of the frame."""
    width, height = size
    across = np.exp(-(((np.arange(width, dtype=np.float32) / width - x) / radius) ** 2))
    down = np.exp(-(((np.arange(height, dtype=np.float32) - y * height) / width / radius) ** 2))
    return np.outer(down, across).astype(np.float32)


class Roadway:
    """`image(time)` is the view at that many seconds. Each moving part can be turned off."""

    def __init__(
        self, size=(320, 240), seed=0, *, belt=True, spray=True, vibration=True, lamps=True, noise=3
    ):
        self.size = tuple(size)
        self._belt, self._spray, self._vibration, self._lamps = belt, spray, vibration, lamps
        self._random = random = np.random.default_rng(seed)
        self._noise = SensorNoise(self.size[::-1], noise, seed)
        self._far = np.array([random.uniform(0.35, 0.65), random.uniform(0.2, 0.35)])
        self._coal = 60 + 26 * texture(random, _BELT_TEXTURE)
        self._rates = random.uniform(0.25, 0.9, 6)
        self._phases = random.uniform(0, 2 * np.pi, 6)
        self._walls = self._draw_walls()
        self._belt_mask, self._belt_across, self._belt_along = self._lay_belt()
        self._light = 0.55 + 0.7 * glow(self.size, self._far[0], 0.55, 0.5)
        self._mist = glow(self.size, 0.7, 0.45, 0.2)

    def image(self, time):
        return cv2.transform(self.grey(time), _TINT)

    def grey(self, time):
        scene = self._walls.copy()
        along = self._belt_along + np.float32(self._belt * time * _BELT_SPEED % _BELT_TEXTURE[1])
        coal = cv2.remap(self._coal, self._belt_across, along, 1, borderMode=cv2.BORDER_WRAP)
        np.copyto(scene, coal, where=self._belt_mask)
        scene *= self._light
        waves = np.sin(self._rates * time + self._phases)
        if self._lamps:
            for across, down in (waves[0:2], waves[2:4]):
                beam = glow(self.size, 0.5 + 0.8 * across, 0.5 + 0.3 * down, 0.16)
                scene += beam * (1.1 * scene + 70)
        if self._spray:
            self._add_spray(scene, 0.4 + 0.25 * waves[4])
        if self._vibration:
            x, y = self._random.normal(0, 0.002 * self.size[0] * (1.2 + waves[5]), 2)
            shake = np.array([[1, 0, x], [0, 1, y]])
            scene = cv2.warpAffine(scene, shake, self.size, borderMode=cv2.BORDER_REFLECT)
        return self._noise.add_to(scene)

    def _draw_walls(self):
        width = self.size[0]
        walls = 95 + 17 * texture(self._random, self.size, max(2, width / 160))
        far = self._far * self.size
        for depth in 1.3 ** np.arange(9) * self._random.uniform(0.9, 1.1, 9):
            centre = far + np.array([0, 0.8 * self.size[1] / depth])
            axes = np.array([0.7, 1.15]) * self.size / depth
            steel, thickness = self._random.uniform(140, 190), max(1, int(width / 40 / depth))
            cv2.ellipse(walls, centre.astype(int), axes.astype(int), 0, 180, 360, steel, thickness)
        for height in self._random.uniform(0.1, 0.9, 4):
            cable = (int(width * (height > 0.5)), int(height * self.size[1]))
            cv2.line(walls, far.astype(int), cable, 35, max(1, width // 160))
        return cv2.GaussianBlur(walls, (0, 0), 0.7)

    def _lay_belt(self):
        """Where the belt is, and for each pixel the place across and along it."""
        x, y = np.meshgrid(*(np.linspace(0, 1, side) for side in self.size))
        nearness = np.maximum((y - self._far[1]) / (1 - self._far[1]), 1e-3)
        across = (x - self._far[0] + 0.12 * nearness) / (0.4 * nearness) + 0.5
        mask = (nearness > 0.12) & (across > 0) & (across < 1)
        maps = (across * _BELT_TEXTURE[0] * mask, 45 / nearness * mask)
        return mask, *(values.astype(np.float32) for values in maps)

    def _add_spray(self, scene, density):
        scene += np.float32(density) * self._mist * (190 - scene)
        for drop in self._random.normal((0.7, 0.45), 0.11, (40, 2)) * self.size:
            start = drop.astype(int)
            cv2.line(scene, start, start + np.array([-1, 3]) * max(1, self.size[0] // 200), 205)
