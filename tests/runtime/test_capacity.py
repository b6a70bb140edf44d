import json

from pitwatch.boxes import Size
from pitwatch.monitor.runtime.capacity import CameraCost, Capacity
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.rtsp import RtspServer
from tests.support.watching import camera_section, write_site


def cost(network, decoding):
    cores = {"network": network, "decoding": decoding, "health": 0.0, "rules": 0.0}
    return CameraCost(Size(704, 576), 10, cores, decoding + network / 2)


def test_capacity_is_the_usable_cores_over_the_mean_camera():
    capacity = Capacity(4, {"tail": cost(0.2, 0.05), "head": cost(0.1, 0.4)})
    assert (capacity.cameras, capacity.cameras_cropped, capacity.limit) == (6, 7, "decoding")
    assert "smaller stream" in capacity.summary()
    crowded = Capacity(1, {"tail": cost(0.9, 0.1)}, had=0.3).summary()
    assert "too many" in crowded
    assert "other programs" in crowded


def test_bench_times_a_sites_live_camera_at_its_own_rate(tmp_path, cli):
    with RtspServer(tmp_path) as server:
        cameras = {"tail": camera_section(server.camera("tail", scene_clip(seconds=12)).url, fps=5)}
        site = write_site(tmp_path, write_blob_model(tmp_path / "blob.onnx"), cameras)
        result = json.loads(cli("bench", "--site", site, "--seconds", 0.1, "--json").out)
    tail = result["costs"]["tail"]
    assert (tail["size"], tail["fps"]) == ([160, 120], 5)
    assert min(tail["cores"].values()) > 0
    assert result["cameras"] == int(0.6 * result["cores"] / sum(tail["cores"].values()))

    gone = cli("bench", "--site", site)
    assert gone.status == 1
    assert "Cannot read rtsp://" in gone.err
