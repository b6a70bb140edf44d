"""The commands that end by themselves: each one's arguments, and the peer's for the same job."""

import shutil

from benchmarks.common import PEER_SCRIPTS
from benchmarks.corner_inputs import FOR_ZONES, PHOTO, TINY, ULTRA_HD, USUAL, WEIGHTS

ONE_EPOCH = ("--size", TINY, "--epochs", 1)
COMMANDS = {}


def command(title, small, large, growth, peer=None):
    """`small` and `large` are given to the function and to `peer`, which return arguments."""

    def register(ours):
        COMMANDS[ours.__name__] = (title, (small, large), growth, ours, peer)
        return ours

    return register


def _peer(*arguments):
    return PEER_SCRIPTS / "corners.py", *arguments


def _uncached(data):
    """The peer keeps what it learnt of a set beside its labels. Both sides meet it anew."""
    for cache in data.rglob("*.cache"):
        cache.unlink()
    return data / "data.yaml"


def _detect(inputs, source, *more):
    return "detect", source, "--model", inputs.model(), "--jsonl", inputs.out() / "a.jsonl", *more


def _predict(inputs, source):
    return PEER_SCRIPTS / "predict.py", inputs.peer_model(), source, *TINY


def _folder(inputs, count):
    return inputs.photos(count, 1) / "train/images"


@command(
    "`detect`, an image of 704x576 or 6000x4000",
    *(USUAL, PHOTO, 59),
    lambda inputs, size: _predict(inputs, inputs.image(size)),
)
def detect_image(inputs, size):
    return _detect(inputs, inputs.image(size))


@command(
    "`detect`, 100 frames of 704x576 or 4K",
    *(USUAL, ULTRA_HD, 20),
    lambda inputs, size: _predict(inputs, inputs.video(size, 100)),
)
def detect_video(inputs, size):
    return _detect(inputs, inputs.video(size, 100))


@command(
    "`detect --save`, 30 frames of 704x576 or 4K",
    *(USUAL, ULTRA_HD, 20),
    lambda inputs, size: _peer("save", inputs.peer_model(), inputs.video(size, 30), inputs.out()),
)
def detect_save(inputs, size):
    return _detect(inputs, inputs.video(size, 30), "--save", inputs.out())


@command(
    "`detect`, 100 or 10,000 images",
    *(100, 10_000, 100),
    lambda inputs, count: _predict(inputs, _folder(inputs, count)),
)
def detect_folder(inputs, count):
    return _detect(inputs, _folder(inputs, count))


@command(
    "`eval`, 50 or 2,500 images",
    *(50, 2500, 50),
    lambda inputs, count: _peer(
        "val", inputs.peer_model(), _uncached(inputs.photos(1, count)), inputs.out()
    ),
)
def evaluate(inputs, count):
    return "eval", inputs.model(), "--data", inputs.photos(1, count)


@command(
    "`watch`, 100 frames with 10 or 100 zones",
    *(10, 100, 10),
    lambda inputs, zones: _peer(
        "watch", inputs.peer_model(FOR_ZONES), inputs.site(zones, USUAL, 100)
    ),
)
def watch_zones(inputs, zones):
    return "watch", inputs.site(zones, USUAL, 100), "--events", inputs.out() / "a.jsonl"


@command(
    "`watch`, 30 frames of 704x576 or 4K",
    *(USUAL, ULTRA_HD, 20),
    lambda inputs, size: _peer("watch", inputs.peer_model(FOR_ZONES), inputs.site(10, size, 30)),
)
def watch_video(inputs, size):
    return "watch", inputs.site(10, size, 30), "--events", inputs.out() / "a.jsonl"


@command("`audit`, 100 frames with 10 zones and 20 people, or 100 and 200", 20, 200, 100)
def audit(inputs, people):
    site = inputs.site(people // 2, USUAL, 100)
    return "audit", site, "--labels", inputs.crowd_labels(people, 100)


@command("`site check --save`, 10 or 100 zones", 10, 100, 10)
def site_check(inputs, zones):
    return "site", "check", inputs.site(zones, USUAL, 100), "--save", inputs.out() / "a.jpg"


@command("`site init`", None, None, None)
def site_init(inputs, _):
    return "site", "init", inputs.out() / "site.yaml"


@command("`bench --site`, 10 or 100 zones", 10, 100, 10)
def bench_site(inputs, zones):
    return "bench", "--site", inputs.site(zones, USUAL, 100), "--seconds", 1


@command("`bench --seconds 0.1`, yolov8n or yolov8m", WEIGHTS, "yolov8m", 9)
def bench(inputs, name):
    return "bench", inputs.model(name), "--seconds", 0.1


@command(
    "`data check`, 1,000 or 10,000 images",
    *(1000, 10_000, 10),
    lambda inputs, count: _peer("check", _uncached(inputs.drawn(count))),
)
def data_check(inputs, count):
    return "data", "check", inputs.drawn(count), "--sheet", inputs.out() / "a.jpg"


@command(
    "`data check --quick`, the same",
    *(1000, 10_000, 10),
    lambda inputs, count: _peer("check", _uncached(inputs.drawn(count))),
)
def data_check_quick(inputs, count):
    return *data_check(inputs, count), "--quick"


@command("`data split`, 1,000 or 10,000 images", 1000, 10_000, 10)
def data_split(inputs, count):
    return "data", "split", inputs.drawn(count), "-o", inputs.out()


@command("`data sample`, 100 frames of 704x576 or 4K", USUAL, ULTRA_HD, 20)
def data_sample(inputs, size):
    return "data", "sample", inputs.video(size, 100), "--model", inputs.model(), "-o", inputs.out()


@command("`anchors`, 1,000 or 10,000 images", 1000, 10_000, 10)
def anchors(inputs, count):
    return "anchors", inputs.drawn(count)


@command("`events`, of 10,000 or 100,000", 10_000, 100_000, 10)
def events(inputs, count):
    return "events", inputs.store(count), "--rule", "no_helmet"


@command("`events --csv`, 10,000 or 100,000", 10_000, 100_000, 10)
def events_csv(inputs, count):
    return "events", inputs.store(count), "--csv", inputs.out() / "a.csv"


@command(
    "`info`, yolov8n.pt or yolov8m.pt",
    *(WEIGHTS, "yolov8m", 9),
    lambda inputs, name: _peer("info", inputs.weights(name)),
)
def info(inputs, name):
    return "info", inputs.weights(name)


def _peer_export(inputs, name):
    (out := inputs.out()).mkdir()
    return _peer("export", shutil.copy(inputs.weights(name), out))  # it writes beside them


@command("`export`, yolov8n or yolov8m", WEIGHTS, "yolov8m", 9, _peer_export)
def export(inputs, name):
    return "export", inputs.weights(name), "--size", TINY, "-o", inputs.out() / "a.onnx"


def _training(inputs, count, suffix=".safetensors"):
    data = inputs.photos(count, count // 4)
    return inputs.weights(), "--data", data, "-o", inputs.out() / f"a{suffix}"


@command(
    "`train`, 16 or 160 images",
    *(16, 160, 10),
    lambda inputs, count: (
        *(PEER_SCRIPTS / "train.py", inputs.weights()),
        *(_uncached(inputs.photos(count, count // 4)), TINY.width, 1, inputs.out()),
    ),
)
def train(inputs, count):
    return "train", *_training(inputs, count), *ONE_EPOCH


@command("`prune`, 16 or 160 images", 16, 160, 10)
def prune(inputs, count):
    return "prune", *_training(inputs, count), "--criterion", "l1", "--flops", 0.5, *ONE_EPOCH


@command("`lighting train`, 16 or 160 images", 16, 160, 10)
def lighting_train(inputs, count):
    return "lighting", "train", *_training(inputs, count), "--size", TINY


@command("`lighting choose`, 100 frames of 704x576 or 4K", USUAL, ULTRA_HD, 20)
def lighting_choose(inputs, size):
    sheet = ("--save", inputs.out() / "a.jpg")
    return "lighting", "choose", inputs.lit_model(), inputs.video(size, 100), *sheet


@command("`compress --minutes 0`, 16 or 160 images", 16, 160, 10)
def compress(inputs, count):
    goal = ("--minutes", 0, "--max-drop", 100)  # so all but the training, which fills its time
    return "compress", *_training(inputs, count, ".onnx"), "--size", TINY, *goal
