import pytest

from pitwatch.errors import InputError
from pitwatch.monitor.site import load_site

# Only read, never run.
LEAST_SITE = """\
model: small.onnx
cameras:
  tail:
    source: rtsp://192.0.2.20/stream
    zones:
      belt:
        rule: intrusion
        points: [[0.1, 0.5], [0.6, 0.5], [0.6, 1], [0.1, 1]]
        stops: conveyor
machines:
  conveyor: {modbus: "192.0.2.10:502", permit_coil: 0, heartbeat_register: 0, reset_input: 0}
"""


@pytest.fixture
def load(tmp_path):
    """Load the least site that stops a machine, with the text `old` changed to `new`."""

    def run(old="", new="", **options):
        assert old in LEAST_SITE
        path = tmp_path / "site.yaml"
        path.write_bytes(LEAST_SITE.replace(old, new).encode())
        return load_site(path, **options)

    return run


@pytest.fixture
def refusal(load):
    def run(old, new):
        with pytest.raises(InputError) as refused:
            load(old, new)
        return str(refused.value)

    return run
