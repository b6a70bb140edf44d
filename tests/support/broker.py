"""A real Mosquitto on loopback, and a subscriber that keeps what it hears."""

import getpass
import json
import shutil
import socket
import subprocess
import time
import uuid

import paho.mqtt.client as paho
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def write_certificate(folder, name, address="127.0.0.1", authority=None):
    """A certificate for `address`, and its key. `authority` is another such pair, to sign it."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"]
    files = ["-out", certificate, "-keyout", key]
    if authority:
        files += ["-CA", authority[0], "-CAkey", authority[1]]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    if authority:
        certificate.write_text(certificate.read_text() + authority[0].read_text())
    return certificate, key


class Broker:
    """`with Broker(folder) as broker`. Sessions and retained messages outlive `stop` and `start`.

    `login` is a name and a password, `certificate` is what `write_certificate` gives, and
    `settings` are further lines of mosquitto.conf.
    """

    def __init__(self, folder, login=None, certificate=None, settings=()):
        if not shutil.which("mosquitto"):
            pytest.skip("mosquitto is not installed")
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.login, self.certificate = free_port(), login, certificate
        self.process = None
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {folder}/",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            f"allow_anonymous {'false' if login else 'true'}",
            f"listener {self.port} 127.0.0.1",
            *settings,
        ]
        if login:
            passwords = folder / "passwords"
            passwords.touch(0o600)
            subprocess.run(["mosquitto_passwd", "-b", passwords, *login], check=True)
            lines.append(f"password_file {passwords}")
        if certificate:
            lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
        self._config, self._log = folder / "mosquitto.conf", folder / "mosquitto.log"
        self._config.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(["mosquitto", "-c", self._config], stderr=log)
        wait_until(self._listens)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(60)
            self.process = None

    def _listens(self):
        assert self.process.poll() is None, self._log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    """`with Subscriber(broker) as heard`. Its session is kept, so an outage loses it nothing."""

    def __init__(self, broker, topic="#"):
        self.messages = []
        self._broker, self._topic, self._subscribed = broker, topic, False
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, uuid.uuid4().hex, False)
        if broker.login:
            client.username_pw_set(*broker.login)
        if broker.certificate:
            client.tls_set(str(broker.certificate[0]))
        client.reconnect_delay_set(0.1, 0.1)
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_subscribe = lambda *_: setattr(self, "_subscribed", True)
        self._client = client

    def __enter__(self):
        self._client.connect("127.0.0.1", self._broker.port)
        self._client.subscribe(self._topic, qos=1)
        self._client.loop_start()
        wait_until(lambda: self._subscribed)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload):
        self._client.publish(topic, payload, qos=1)

    def payloads(self, topic):
        """The JSON heard so far on the topics that match `topic`, oldest first."""
        heard = [m for m in self.messages[:] if paho.topic_matches_sub(topic, m.topic)]
        return [json.loads(message.payload) for message in heard if message.payload]
