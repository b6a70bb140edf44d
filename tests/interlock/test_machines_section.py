from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from pitwatch.monitor.site.machines import Endpoint, Machines
from pitwatch.yaml_files import parse_yaml

LEAST = {"modbus": "192.0.2.10:502", "permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
SECOND = LEAST | {"permit_coil": 1, "heartbeat_register": 1, "reset_input": 1}

validate = TypeAdapter(Machines).validate_python


@pytest.mark.parametrize(
    ("text", "endpoint"),
    [
        ("192.0.2.10", ("192.0.2.10", 502)),
        (" PLC-3.example:5020 ", ("plc-3.example", 5020)),
        ("[::1]:1502", ("::1", 1502)),
    ],
)
def test_endpoints(text, endpoint):
    assert Endpoint.parse(text) == endpoint == Endpoint.parse(str(Endpoint.parse(text)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"modbus": "192.0.2.10:70000"}, "a host and a port"),
        ({"modbus": "192.0.2.010"}, "no leading zeros"),
        ({"modbus": "192.0.2:502"}, "four numbers"),
        ({"modbus": 502}, "a host and a port"),
        ({"permit_coil": True}, "integer"),
        ({"permit_coil": -1}, "greater than"),
        ({"horn_coil": 0}, "a.permit_coil and b.horn_coil are both coil 0"),
        ({"heartbeat_register": 0}, "both register 0"),
        ({"signals": {"running": 0}}, "would reset a stop"),
    ],
)
def test_unsafe_wiring_is_refused(change, message):
    with pytest.raises(ValidationError, match=message):
        validate({"a": LEAST, "b": SECOND | change})


def test_a_manuals_reference_number_is_not_taken_for_an_address():
    def permit_coil(text):
        wiring = LEAST | parse_yaml(f"permit_coil: {text}", Path("site.yaml"))
        return validate({"a": wiring})["a"].permit_coil

    assert [permit_coil(text) for text in ("0", "010", "0x0010", "16384")] == [0, 10, 16, 16384]
    with pytest.raises(ValidationError, match="count from 0"):
        permit_coil("00001")


def test_another_unit_has_its_own_addresses():
    assert validate({"a": LEAST, "b": LEAST | {"unit": 2}})["b"].unit == 2


def test_one_name_is_one_signal():
    with pytest.raises(ValidationError, match="two different inputs are named 'on'"):
        validate({"a": LEAST | {"signals": {"on": 5}}, "b": SECOND | {"signals": {"on": 6}}})


def test_too_many_on_one_plc():
    with pytest.raises(ValidationError, match="the limit is 16"):
        validate({f"m{unit}": LEAST | {"unit": unit} for unit in range(17)})
