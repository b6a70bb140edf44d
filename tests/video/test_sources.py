from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.errors import InputError
from pitwatch.video.sources import parse_source

passwords = st.text("abcXYZ019@:/#%?&=+ \\é密", min_size=1, max_size=8).map("S3{}".format)


@given(passwords)
def test_any_password_reaches_the_right_host_as_typed_and_is_never_shown(password):
    source = parse_source(f"rtsp://admin:{password}@192.0.2.20:554/stream?channel=1")
    sent = urlsplit(source.addresses[0])
    assert (sent.hostname, sent.port, sent.path) == ("192.0.2.20", 554, "/stream")
    assert (sent.username, unquote(sent.password)) == ("admin", password)
    assert str(source) == "rtsp://192.0.2.20:554/stream?channel=1"
    assert "S3" not in repr(source)


def test_a_password_that_may_be_escaped_already_has_both_readings():
    source = parse_source("rtsp://admin:a%40b@192.0.2.20/")
    assert [unquote(urlsplit(one).password) for one in source.addresses] == ["a%40b", "a@b"]


@pytest.mark.parametrize(
    "text",
    [
        "http://192.0.2.20/video.cgi?user=admin&pwd=S3cret&rate=1",
        "rtsp://192.0.2.20/user=admin_password=S3cret_channel=1.sdp",
        "https://192.0.2.20/video?Token=S3cret",
        "http://192.0.2.20:8080/video.cgi?user=admin&pwd=Mine@S3cret",
    ],
)
def test_a_password_in_the_path_is_sent_but_not_shown(text):
    source = parse_source(text)
    assert source.addresses == (text,)
    assert "S3cret" not in f"{source} {source!r}"


@pytest.mark.parametrize(
    "text",
    [
        "rtsp:/admin:S3cret@192.0.2.20/stream",
        "rtsp//admin:S3cret@192.0.2.20/stream",
        "rtsp\uff1a//admin:S3cret@192.0.2.20/stream",
        "admin:S3cret@192.0.2.20/stream",
        "rstp://admin:S3cret@192.0.2.20/stream",
        "rtsp://admin:S3cret",
        "rtsp://admin:S3cret@",
        "rtsp://admin:S3cret@192.0.2.20:99999/",
        "rtsp://admin:S3cret\n@192.0.2.20/",
        f"rtsp://admin:S3cret{'@' * 50}192.0.2.20/",
        f"rtsp://admin:S3cret@192.0.2.20/{'a' * 1000}",
        " ",
    ],
)
def test_a_mistyped_address_is_refused_without_quoting_it(text):
    with pytest.raises(InputError) as refusal:
        parse_source(text)
    assert "S3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "kind", "shown"),
    [
        ("0", "usb", "/dev/video0"),
        ("usb:2", "usb", "/dev/video2"),
        ("/dev/v4l/by-id/usb-camera", "usb", "/dev/v4l/by-id/usb-camera"),
        (" RTSP://[2001:db8::1]:8554/a ", "rtsp", "rtsp://[2001:db8::1]:8554/a"),
        ("rtsp://me@example.com:pw@192.0.2.20", "rtsp", "rtsp://192.0.2.20"),
        ("shift 12:30.mp4", "file", "site/shift 12:30.mp4"),
        ("rtsp-capture.mp4", "file", "site/rtsp-capture.mp4"),
        ("rtsp/day.mp4", "file", "site/rtsp/day.mp4"),
    ],
)
def test_kinds(text, kind, shown):
    source = parse_source(text, Path("site"))
    assert (source.kind, str(source), source.is_live) == (kind, shown, kind != "file")


def test_a_login_may_look_like_a_query_and_come_with_one():
    source = parse_source("http://admin:key=S3@192.0.2.20/video?pwd=a@S3")
    assert str(source) == "http://192.0.2.20/video?pwd=***"
    assert source.addresses[0] == "http://admin:key%3DS3@192.0.2.20/video?pwd=a@S3"
