"""The `machines:` section: where each machine's PLC is, and which addresses pitwatch uses in it."""

import re
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address
from typing import Annotated, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
)
from ruamel.yaml.scalarint import ScalarInt

from pitwatch.monitor.site.section import Name, Section

MODBUS_PORT = 502
MAX_MACHINES = 64
MAX_ON_ONE_PLC = 16  # each takes four requests a poll, in turn
MAX_SIGNALS = 32  # of one machine

_REFERENCE_DIGITS = 5
_ENDPOINT = re.compile(
    r"(?:(?P<name>[\w.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])(?::(?P<port>\d{1,5}))?", re.ASCII | re.I
)


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Self:
        match = _ENDPOINT.fullmatch(str(text).strip()) if isinstance(text, str | cls) else None
        if not match or not 0 < (port := int(match["port"] or MODBUS_PORT)) < 65536:
            raise ValueError('must be a host and a port, as in "192.0.2.10:502"')
        if re.fullmatch(r"[\d.]+", match["name"] or ""):
            _require_plain_ipv4(match["name"])
        return cls((match["name"] or match["ipv6"]).lower(), port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _require_plain_ipv4(host: str) -> None:
    """The resolver takes 192.0.2.010 for 192.0.2.8, which may well be another PLC."""
    try:
        IPv4Address(host)
    except ValueError:
        raise ValueError(
            "an IP address is four numbers up to 255, with no leading zeros, as in 192.0.2.10"
        ) from None


def _refuse_reference_number(given: object) -> object:
    """To a PLC's manual 00001 is the first coil. To YAML it is 1, which is the second."""
    if type(given) is ScalarInt and (getattr(given, "_width", None) or 0) >= _REFERENCE_DIGITS:
        raise ValueError(
            "addresses count from 0 and have no leading zeros: "
            "for the coil that a manual calls 00001, write 0"
        )
    return given


# As on the wire, from 0. Strict, so that `permit_coil: true` is not read as coil 1.
Address = Annotated[
    int, Field(strict=True, ge=0, le=65535), BeforeValidator(_refuse_reference_number)
]


class Machine(Section):
    modbus: Annotated[Endpoint, PlainValidator(Endpoint.parse), PlainSerializer(str)]
    unit: Annotated[int, Field(strict=True, ge=0, le=255)] = 1
    permit_coil: Address
    heartbeat_register: Address
    reset_input: Address | None = None
    horn_coil: Address | None = None
    beacon_coil: Address | None = None
    bypass_coil: Address | None = None
    signals: Annotated[dict[Name, Address], Field(max_length=MAX_SIGNALS)] = Field(
        default_factory=dict
    )
    remote_reset: StrictBool = False

    def outputs(self) -> Iterator[tuple[str, str, int]]:
        """The key, Modbus table and address of everything that pitwatch writes."""
        yield "heartbeat_register", "register", self.heartbeat_register
        for key in ("permit_coil", "horn_coil", "beacon_coil", "bypass_coil"):
            if (address := getattr(self, key)) is not None:
                yield key, "coil", address


def _refuse_shared_outputs(machines: dict[str, Machine]) -> dict[str, Machine]:
    """One machine's horn on another's permit coil would let it run as someone walks in."""
    owners: dict[tuple[Endpoint, int, str, int], str] = {}
    for name, machine in machines.items():
        for key, table, address in machine.outputs():
            user = f"{name}.{key}"
            owner = owners.setdefault((machine.modbus, machine.unit, table, address), user)
            if owner != user:
                raise ValueError(
                    f"{owner} and {user} are both {table} {address} of one PLC; "
                    "give each its own address"
                )
    return machines


def _refuse_ambiguous_inputs(machines: dict[str, Machine]) -> dict[str, Machine]:
    resets = {(m.modbus, m.unit, m.reset_input): name for name, m in machines.items()}
    sources: dict[str, tuple[Endpoint, int, int]] = {}
    for name, machine in machines.items():
        for signal, address in machine.signals.items():
            source = (machine.modbus, machine.unit, address)
            if source in resets:
                raise ValueError(
                    f"{name}.signals.{signal} and {resets[source]}.reset_input are both input "
                    f"{address} of one PLC, so the signal would reset a stop; give each its own"
                )
            if sources.setdefault(signal, source) != source:
                raise ValueError(f"two different inputs are named '{signal}'; rename one")
    return machines


def _refuse_crowded_plc(machines: dict[str, Machine]) -> dict[str, Machine]:
    for endpoint, group in by_endpoint(machines).items():
        if (count := len(group)) > MAX_ON_ONE_PLC:
            raise ValueError(f"{count} machines share {endpoint}; the limit is {MAX_ON_ONE_PLC}")
    return machines


Machines = Annotated[
    dict[Name, Machine],
    Field(max_length=MAX_MACHINES),
    AfterValidator(_refuse_crowded_plc),
    AfterValidator(_refuse_shared_outputs),
    AfterValidator(_refuse_ambiguous_inputs),
]


def signal_names(machines: Mapping[str, Machine]) -> set[str]:
    return {signal for machine in machines.values() for signal in machine.signals}


def by_endpoint(machines: Mapping[str, Machine]) -> dict[Endpoint, dict[str, Machine]]:
    """Machines on one PLC share its connection: many accept only a few."""
    grouped: dict[Endpoint, dict[str, Machine]] = {}
    for name, machine in machines.items():
        grouped.setdefault(machine.modbus, {})[name] = machine
    return grouped
