"""A paho client from the `mqtt:` section."""

import ssl

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.monitor.site.records import Mqtt


def make_client(settings: Mqtt, client_id: str) -> Client:
    """With its login and TLS set, and not yet connected."""
    old = settings.version == "3.1.1"
    protocol = MQTTProtocolVersion.MQTTv311 if old else MQTTProtocolVersion.MQTTv5
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
    if settings.username:
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username, password)
    if settings.uses_tls:
        client.tls_set_context(_tls_context(settings))
    return client


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    """The broker's certificate and its name are always checked."""
    for key in ("ca_file", "cert_file", "key_file"):
        if path := getattr(settings, key):
            require_file(path, f"mqtt {key}")
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(
            f"Cannot use the mqtt ca_file {settings.ca_file}: {error.strerror}. "
            "It must be a readable certificate in PEM form."
        ) from None
    # A site's own authority, made by plain `openssl` commands, lacks fields that RFC 5280 asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.cert_file:
        try:
            # With no password given, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError as error:
            raise InputError(
                f"Cannot use the mqtt cert_file {settings.cert_file}: {error.strerror}. It needs "
                "its own key as key_file, both readable and in PEM form, with no passphrase."
            ) from None
    return context
