"""What do ten viewers, one of them stalled, add to the alarm delay?

    python -m benchmarks.control_room --model MODEL.onnx [--rounds 10]

The site is that of `benchmarks.alarm_latency`. Rounds with and without viewers take turns. Nine
viewers ask as the page does; the tenth asks for pictures and never reads. All share this computer.
"""

import argparse
import http.client
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.alarm_latency import encode_footage, start_site
from benchmarks.common import print_markdown, shared_folder
from tests.support.control_room import page_address

VIEWERS = 10
TICK = 0.25  # as in the page
ENTRIES_A_ROUND = 2  # for each camera
TARGET = 0.1


@contextmanager
def viewers(address, cameras, answers):
    """Adds the size of each answer with pictures to `answers`."""
    place, done = urlsplit(address), threading.Event()
    pictures = f"/api/pictures?{urlencode({'camera': cameras}, doseq=True)}"

    def look(number):
        with closing(http.client.HTTPConnection(place.netloc, timeout=60)) as connection:

            def get(path):
                connection.request("GET", path)
                answer = connection.getresponse()
                assert answer.status == 200
                return answer.read()

            turn = number
            time.sleep(number * TICK / VIEWERS)
            while not done.wait(TICK):
                answers.append(len(get(pictures)))
                if (turn := turn + 1) % 2:
                    get("/api/room")

    with socket.socket() as stalled, ThreadPoolExecutor(VIEWERS - 1) as pool:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect((place.hostname, place.port))
        stalled.sendall(f"GET {pictures} HTTP/1.1\r\nHost: {place.netloc}\r\n\r\n".encode() * 100)
        looking = [pool.submit(look, number) for number in range(VIEWERS - 1)]
        try:
            yield
        finally:
            done.set()
        for one in looking:
            one.result()


def measure(posts, address, rounds):
    """Delays to the event, without viewers and with them."""
    delays, answers, watched = {False: [], True: []}, [], 0.0
    names = [post.name for post in posts]

    def enter(post):
        return [entry[0] for entry in (post.enter() for _ in range(ENTRIES_A_ROUND)) if entry]

    with ThreadPoolExecutor(len(posts)) as pool:
        list(pool.map(lambda post: post.walk(), posts))
        with viewers(address, names, warm_up := []):
            while not warm_up:
                time.sleep(0.1)
        for number in range(2 * rounds):
            is_watched, began = number % 4 in (1, 2), time.monotonic()
            with viewers(address, names, answers) if is_watched else nullcontext():
                delays[is_watched] += [one for found in pool.map(enter, posts) for one in found]
            watched += is_watched * (time.monotonic() - began)
    rate = len(answers) / watched / (VIEWERS - 1)
    print(
        f"Each viewer had {rate:.1f} sets of pictures a second, of {np.mean(answers):,.0f} bytes."
    )
    return np.array(delays[False]), np.array(delays[True])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--size", help="the network's input, in place of the model's own")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    footage = encode_footage(shared_folder())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site, posts = start_site(Path(folder), arguments.model, arguments.size, footage, [], stack)
        alone, watched = measure(posts, page_address(site.with_suffix(".log")), arguments.rounds)
    print_markdown(
        ["Viewers", "Entries", "Median", "95th percentile"],
        [
            [
                count,
                len(delays),
                *(f"{1000 * one:.0f} ms" for one in np.percentile(delays, [50, 95])),
            ]
            for count, delays in ((0, alone), (VIEWERS, watched))
        ],
    )
    chance = np.random.default_rng(0)
    without, with_them = (np.median(chance.choice(d, (2000, len(d))), 1) for d in (alone, watched))
    low, high = np.percentile(with_them / without - 1, [2.5, 97.5])
    added = np.median(watched) / np.median(alone) - 1
    print(f"The median changes by {added:+.1%} (95% interval {low:+.1%} to {high:+.1%}).")
    return 0 if added < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
