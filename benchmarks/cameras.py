"""Cameras on one box: pitwatch beside Ultralytics and supervision, on live RTSP."""

import argparse
import json
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import mean

from benchmarks import camera_quality as quality
from benchmarks import camera_scenes as scenes
from benchmarks.camera_quality import SIXTHS, WHOLE, input_size, mistakes
from benchmarks.camera_runs import run_decoding, run_ours, run_peer, run_rush, sending, site_of
from benchmarks.camera_scenes import D1, HD, as_clip
from benchmarks.camera_steps import network_share, small_levers
from benchmarks.common import PITWATCH, add_peer_option, print_markdown, run_timed, shared_folder
from pitwatch.api import open_detector

PARTS = ("quality", "busy", "quiet", "1080p", "load", "steps")
PEER_CAMERAS = 2  # as many as one core is sure to keep up with
_SETTLE, _LEARN_BELT = 2, 11  # seconds before a run is measured
# Points of AP50 left to the peer. Its last ones cost it dearly, so no one allowance tells it all.
ALLOWANCES = {"as accurate": 1, "lenient": 2}


def table(header, rows):
    print()
    print_markdown(header, rows)


def table_of_runs(title, runs, peers=None):
    """`runs` and `peers` are by name. Each run is set beside each peer."""
    peers = peers or {}

    def row(name, run):
        looks = (f"{look} {count / run.looks.total():.0%}" for look, count in run.looks.items())
        return (
            *(name, run.cameras, f"{run.fps:.1f}", f"{run.ms:.2f}", f"{run.carried:.1f}"),
            *(f"{peer.ms / run.ms:.2f}" for peer in peers.values()),
            *(f"{run.megabytes:.0f}", ", ".join(looks), " ".join(run.faults)),
        )

    figures = ("Cameras", "fps", "CPU ms", "Would carry", *(f"Times {name}" for name in peers))
    named = {f"Peer, {name}": run for name, run in peers.items()} | runs
    table((title, *figures, "MB", "Looks", "Faults"), [row(*one) for one in named.items()])


class Benchmark:
    def __init__(self, options):
        self.model, self.stock, self.python = options.model, options.stock, options.peer
        self.seconds, self.shared, self.work = options.seconds, shared_folder(), options.work
        self.repeats = options.repeats
        self.work.mkdir(parents=True, exist_ok=True)
        self.busy, self.quiet = (
            {size: make(self.shared, self.work, size) for size in (D1, HD)}
            for make in (scenes.busy, scenes.quiet)
        )
        self.still = scenes.quiet(self.shared, self.work, D1, belt=False)
        detector = open_detector(self.model)
        self.width, self.ours = detector.size.width, quality.our_quality(detector, self.busy[D1])
        self.tried = [self._peers_up_to_ours(weights) for weights in quality.PEER_WEIGHTS]
        self.rivals = {
            name: quality.rivals(self.tried, self.ours, points / 100)
            for name, points in ALLOWANCES.items()
        }
        if (self.work / f"{quality.TUNED}.pt").exists():
            self.tried.append(self._peers_up_to_ours(quality.TUNED))
            self.rivals["tuned"] = quality.rivals(self.tried[-1:], self.ours, quality.AS_GOOD)
        # Until `busy` finds the cheapest of each.
        self.peers = {name: rivals[0] for name, rivals in self.rivals.items()}
        for peer in self.peers.values():
            self._export(peer, HD)

    @property
    def as_stock(self):
        return {"model": self.stock, "width": self.peers["lenient"].width}

    def _peers_up_to_ours(self, weights):
        return [*quality.peers_up_to(self.python, self.shared, self.work, weights, self.ours)]

    def _export(self, peer, frame):
        size = input_size(peer.width, frame)
        return quality.peer_export(self.python, self.shared, self.work, peer.weights, size), size

    def _run_peer(self, peer, senders, frame):
        model, size = self._export(peer, frame)
        return run_peer(self.python, model, size, peer.conf, senders[:PEER_CAMERAS], self.seconds)

    def _in_turns(self, peers, senders, frame, cases):
        """The median run of each peer, and of each case. A shared machine's speed drifts."""
        ways = {str(peer): partial(self._run_peer, peer, senders, frame) for peer in peers} | cases
        turns = [{name: way() for name, way in ways.items()} for _ in range(self.repeats)]
        ranked = {name: sorted((turn[name] for turn in turns), key=lambda r: r.ms) for name in ways}
        spread = max(runs[-1].ms / runs[0].ms - 1 for runs in ranked.values())
        print(f"\nRepeats differed by up to {spread:.0%}.")
        return {name: runs[len(runs) // 2] for name, runs in ranked.items()}

    def _show(self, title, runs, cases):
        peers = {name: runs[str(peer)] for name, peer in self.peers.items()}
        table_of_runs(title, {name: runs[name] for name in cases}, peers)

    def _run_ours(self, senders, zones, *, quiet=False, model=None, width=None, **settings):
        with site_of(model or self.model, width or self.width, senders, zones, **settings) as site:
            # A quiet run lasts as long as its clip, so that it holds the one visit.
            timing = (_LEARN_BELT, scenes.QUIET_SECONDS) if quiet else (_SETTLE, self.seconds)
            return run_ours(site, *timing)

    def part_quality(self):
        """Nothing here is a timing."""
        named = [(f"pitwatch at {input_size(self.width, D1)}", self.ours)]
        named += [(peer, peer.quality) for peers in self.tried for peer in peers]
        table(
            ("Detector", "AP50", "Incidents", "Missed", "Mistakes"),
            (
                (
                    name,
                    f"{100 * q.ap50:.1f}",
                    q.alarms.incidents,
                    len(q.alarms.missed),
                    mistakes(q.alarms),
                )
                for name, q in named
            ),
        )
        header = ("Scene", "Savings", "Incidents", "Missed", "False", "Mean delay", "Worst delay")
        table(header, self._audits())

    def _audits(self):
        neither = {"crop": False, "skip_still": False}
        cases = [
            ("busy", self.busy[D1], quality.AUDITED),
            ("quiet", self.quiet[D1], [WHOLE, *SIXTHS[3:5]]),
        ]
        detector = open_detector(self.model, size=self.width, classes=["person"])
        for scene, video, zones in cases:
            for name, keys in ("neither", neither), ("crop", {"skip_still": False}), ("both", {}):
                score = quality.audit_zones(self.model, detector, video, zones, **keys)
                delays = (f"{how(score.delays or [0]):.2f}" for how in (mean, max))
                yield scene, name, score.incidents, len(score.missed), len(score.false), *delays

    def part_busy(self):
        by_alarms = next(p for p in self.tried[0] if p.quality.alarms_as_well_as(self.ours))
        every, few = [*chain(*self.rivals.values()), by_alarms], {"count": PEER_CAMERAS}
        with sending(as_clip(self.busy[D1])) as senders:
            ours = partial(partial, self._run_ours, senders)
            cases = {
                "Stock yolov8n at the lenient peer's input": ours([WHOLE], **self.as_stock, **few),
                "Whole-frame zone": ours([WHOLE]),
                "Whole-frame zone, as many as the peer": ours([WHOLE], **few),
                "A sixth, cropping only": ours(SIXTHS, skip_still=False),
                "A sixth": ours(SIXTHS),
            }
            runs = self._in_turns(every, senders, D1, cases)
        for name, rivals in self.rivals.items():
            self.peers[name] = min(rivals, key=lambda peer: runs[str(peer)].ms)
        timed = {str(peer): runs[str(peer)] for peer in every}
        table_of_runs(f"Every peer; by its alarms alone, {by_alarms} is equal", timed)
        self._show(f"Busy, {D1}", runs, cases)

    def part_quiet(self):
        with sending(as_clip(self.quiet[D1])) as senders:
            ours = partial(partial, self._run_ours, senders, [WHOLE])
            cases = {
                "Decoding alone": partial(run_decoding, senders, self.seconds),
                "Stock yolov8n": ours(quiet=True, **self.as_stock),
                "No skipping": ours(skip_still=False),
                "Whole-frame zone": ours(quiet=True),
                "As a stop zone": ours(stops=True),
            }
            runs = self._in_turns(self.peers.values(), senders, D1, cases)
        self._show(f"Quiet, {D1}", runs, cases)

    def part_1080p(self):
        for name, videos in (("Busy", self.busy), ("Quiet", self.quiet)):
            with sending(as_clip(videos[HD])) as senders:
                quiet = videos is self.quiet
                cases = {"Whole-frame zone": partial(self._run_ours, senders, [WHOLE], quiet=quiet)}
                if quiet:
                    cases["Decoding alone"] = partial(run_decoding, senders, self.seconds)
                runs = self._in_turns(self.peers.values(), senders, HD, cases)
            self._show(f"{name}, {HD}", runs, cases)

    def part_load(self):
        """More and more busy cameras, up to what `bench --site` promises and past it."""
        with sending(as_clip(self.busy[D1])) as senders:
            with site_of(self.model, self.width, senders, [WHOLE], count=2) as site:
                promised = json.loads(
                    run_timed(*PITWATCH, "bench", "--site", site, "--json").output
                )
            most = promised["cameras"]
            counts = sorted({PEER_CAMERAS, most // 2, most, round(1.25 * most)})
            runs = {f"{n} cameras": self._run_ours(senders, [WHOLE], count=n) for n in counts}
            runs[f"{most} with stop zones"] = self._run_ours(
                senders, [WHOLE], count=most, stops=True
            )
        with sending(as_clip(self.quiet[D1])) as senders:
            quiet = self._run_ours(senders, [WHOLE], quiet=True, count=counts[-1])
        runs[f"{counts[-1]} quiet cameras"] = quiet
        table_of_runs(f"Busy, where bench --site says {most}", runs)
        table(("Stop zones", "Alarms", "Faults", "Worst, s", "Least fps"), self._rushes(most))

    def _rushes(self, most):
        empty, crowded = scenes.before_and_during_visit(self.still)
        for count in (most, round(1.6 * most)):
            with (
                sending(empty) as senders,
                site_of(self.model, self.width, senders, [WHOLE], count, stops=True) as site,
            ):
                delays, fps = run_rush(site, senders, crowded)
            alarms = sum(rule == "intrusion" for _, rule in delays)
            worst = max(delay for delay, _ in delays)
            yield count, alarms, len(delays) - alarms, f"{worst:.2f}", f"{fps:.1f}"

    def part_steps(self):
        levers = small_levers(self.model, self.width, [self.busy[HD], self.busy[D1]])
        rows = ((name, f"{ours:.2f}", f"{plain:.2f}") for name, ours, plain in levers)
        table(("Lever", "CPU ms with", "Without"), rows)
        cases = [
            (self.stock, 640),
            (self.stock, self.peers["lenient"].width),
            (self.model, self.width),
        ]
        table(
            ("Model", "Input", "Network's share outside decoding"),
            (
                (
                    model.name,
                    input_size(width, D1),
                    f"{network_share(model, width, self.busy[D1]):.1%}",
                )
                for model, width in cases
            ),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_option(parser)
    parser.add_argument("--model", type=Path, required=True, help="from benchmarks.cameras_model")
    parser.add_argument("--stock", type=Path, required=True, help="yolov8n, exported as INT8")
    parser.add_argument("--work", type=Path, default=Path("out/cameras"))
    parser.add_argument("--seconds", type=float, default=10, help="measured, in each busy run")
    parser.add_argument("--repeats", type=int, default=3, help="of each run beside a peer")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="none prepares")
    options = parser.parse_args()
    options.work = options.work.resolve()
    benchmark = Benchmark(options)
    for part in options.parts:
        getattr(benchmark, f"part_{part}")()


if __name__ == "__main__":
    main()
