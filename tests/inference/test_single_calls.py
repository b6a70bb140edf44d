from concurrent.futures import ThreadPoolExecutor

import numpy as np

import pitwatch
from tests.support.blob_model import write_blob_model


def test_a_call_finds_the_same_with_every_core_as_with_one_worker(tmp_path):
    detector = pitwatch.Detector(write_blob_model(tmp_path / "blob.onnx"), threads=2)
    image = np.zeros((120, 160, 3), np.uint8)
    image[20:80, 40:60] = (0, 0, 255)
    with ThreadPoolExecutor(1) as pool:
        on_a_worker = pool.submit(detector, image).result()
    before_warming = detector(image)
    detector.warm_up(pitwatch.Size(160, 120))
    for found in (on_a_worker, before_warming, detector(image)):
        assert found.boxes.tolist() == [[40, 20, 60, 80]]
