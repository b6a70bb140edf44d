"""Real encoders at camera-like settings, in memory."""

from dataclasses import dataclass
from fractions import Fraction

import av

from pitwatch.video.frame import Frame


@dataclass(frozen=True)
class Encoding:
    codec: str = "h264"  # or hevc, or mjpeg
    rate: int = 10
    keyframe_every: float = 2.0
    crf: int = 26
    bits_per_pixel: float | None = None  # a constant bit rate, in place of `crf`
    preset: str = "veryfast"
    low_delay: bool = True  # no B-frames and no look-ahead

    def encode(self, greys):
        """The packets of a sequence of grey images, as bytes."""
        encoder = None
        for index, grey in enumerate(greys):
            encoder = encoder or self.open_encoder(*grey.shape[::-1])
            frame = av.VideoFrame.from_ndarray(grey, "gray").reformat(
                format=encoder.pix_fmt,
                src_color_range="JPEG",
                dst_color_range="JPEG" if self.codec == "mjpeg" else "MPEG",
            )
            frame.pts = index
            yield from map(bytes, encoder.encode(frame))
        yield from map(bytes, encoder.encode(None))

    def decode(self, packets):
        """Frames at a steady rate, whatever was done to the packets."""
        decoder = av.CodecContext.create(self.codec, "r")
        decoder.thread_count = 1

        def pictures():
            for packet in packets:
                yield from decoder.decode(av.Packet(packet))
            yield from decoder.decode(None)

        for index, picture in enumerate(pictures()):
            yield Frame(picture, index, index / self.rate)

    def transmit(self, greys):
        return self.decode(self.encode(greys))

    def open_encoder(self, width, height):
        name = {"h264": "libx264", "hevc": "libx265", "mjpeg": "mjpeg"}[self.codec]
        encoder = av.CodecContext.create(name, "w")
        encoder.width, encoder.height = width, height
        encoder.time_base, encoder.framerate = Fraction(1, self.rate), Fraction(self.rate)
        encoder.thread_count = 1
        if self.codec == "mjpeg":
            encoder.pix_fmt, encoder.qmin, encoder.qmax = "yuvj420p", 5, 5
            return encoder
        encoder.pix_fmt = "yuv420p"
        frames = round(self.keyframe_every * self.rate)
        settings = f"keyint={frames}:min-keyint={frames}:scenecut=0:open-gop=0"
        if self.bits_per_pixel:
            kilobits = round(self.bits_per_pixel * width * height * self.rate / 1000)
            settings += f":bitrate={kilobits}:vbv-maxrate={kilobits}:vbv-bufsize={kilobits}"
        else:
            settings += f":crf={self.crf}"
        if self.codec == "hevc":
            settings += ":log-level=none:pools=none:frame-threads=1"
        options = {"preset": self.preset, f"{name[3:]}-params": settings}
        encoder.options = options | ({"tune": "zerolatency"} if self.low_delay else {})
        return encoder
