"""Frames from pieces as FFmpeg gives them: a start code on the first piece of each unit."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.video.framing import FRAMES_TO_LEARN, FrameAssembler

START = b"\0\0\0\1"
# The head of a unit, and its first byte of data.
HEADS = {
    "h264": {
        "parameters": b"\x67\x42",
        "key": b"\x65\x88",
        "next": b"\x41\x9a",
        "more": b"\x41\x20",
    },
    "hevc": {
        "parameters": b"\x42\x01\x01",
        "key": b"\x26\x01\xaf",
        "next": b"\x02\x01\xd0",
        "more": b"\x02\x01\x20",
    },
}


def unit(codec, kind, length, full=1400):
    head = HEADS[codec][kind]
    data = head[-1:] + b"x" * (length - 1)
    pieces = [data[start : start + full] for start in range(0, length, full)]
    return [START + head[:-1] + pieces[0], *pieces[1:]]


def frame(codec, index, lengths, full=1400):
    is_key = index % 10 == 0
    pieces = unit(codec, "parameters", 20) if is_key else []
    pieces += unit(codec, "key" if is_key else "next", lengths[0], full)
    return pieces + [piece for more in lengths[1:] for piece in unit(codec, "more", more, full)]


def assemble(codec, frames, stamp=lambda index: index):
    """Each frame that is given, with the index of the frame that was then arriving."""
    assembler = FrameAssembler(codec)
    return [
        (whole, index)
        for index, pieces in enumerate(frames)
        for piece in pieces
        for whole in assembler.add(piece, stamp(index))
    ]


@given(
    codec=st.sampled_from(list(HEADS)),
    slices=st.integers(1, 4),
    full=st.sampled_from([500, 1400, 8000]),
    seed=st.integers(),
)
def test_a_regular_cameras_frames_are_whole_and_do_not_wait(codec, slices, full, seed):
    choose = random.Random(seed)
    lengths = [[choose.randint(4, 4 * full) for _ in range(slices)] for _ in range(60)]
    frames = [frame(codec, index, sizes, full) for index, sizes in enumerate(lengths)]
    given_out = assemble(codec, frames)
    assert len(given_out) >= len(frames) - 1
    for index, (whole, arriving) in enumerate(given_out):
        assert (whole.pieces, whole.pts) == (frames[index], index)
        assert whole.is_keyframe == (index % 10 == 0)
        could_go_on = lengths[index][-1] % full == 0
        assert arriving == index + (index < FRAMES_TO_LEARN or could_go_on)


@pytest.mark.parametrize("codec", HEADS)
@pytest.mark.parametrize("stamp", [lambda index: index, lambda index: None])
def test_a_camera_whose_slices_vary_is_never_guessed_at(codec, stamp):
    frames = [
        frame(codec, index, [300] * (1 + index % 10 // 9 + index // 40)) for index in range(60)
    ]
    given_out = assemble(codec, frames, stamp)
    assert [(whole.pieces, at) for whole, at in given_out] == list(
        zip(frames[:-1], range(1, 60), strict=True)
    )


@pytest.mark.parametrize("surprise", [{"lengths": [3000, 3000]}, {"lengths": [3000], "full": 600}])
def test_a_wrong_guess_spoils_one_frame_and_is_the_last_guess(surprise):
    frames = [frame("h264", index, [3000]) for index in range(35)]
    frames += [frame("h264", index, **surprise) for index in range(35, 80)]
    given_out = assemble("h264", frames)
    spoilt = [whole.pts for whole, _ in given_out if whole.pieces != frames[whole.pts]]
    assert spoilt == [35, 35]
    assert all(arriving == whole.pts + 1 for whole, arriving in given_out if whole.pts > 35)


def test_what_trails_a_frame_goes_with_the_next_and_nothing_is_lost():
    filler = [START + b"\x0c" + b"\xff" * 1400, b"\xff\x80"]
    frames = [[*frame("h264", index, [3000]), *filler] for index in range(40)]
    given_out = assemble("h264", frames)
    assert [piece for whole, _ in given_out for piece in whole.pieces] == [
        piece for pieces in frames for piece in pieces
    ][:-2]
    assert [(whole.pts, at) for whole, at in given_out[-5:]] == [(at, at) for at in range(35, 40)]
