import io
import json
import sqlite3
import stat
from contextlib import closing

import pytest

from pitwatch.errors import InputError
from pitwatch.web import attempts
from pitwatch.web.accounts import SESSION_SECONDS, Account, Accounts
from tests.support.control_room import PASSWORD


@pytest.fixture
def now():
    return [1000.0]


@pytest.fixture
def accounts(tmp_path, now):
    accounts = Accounts(tmp_path / "site.state", lambda: now[0])
    accounts.add("ann", "operator", PASSWORD)
    return accounts


def test_accounts_out_of_reach_are_not_taken_for_none(tmp_path):
    (loop := tmp_path / "site.state").symlink_to("site.state")
    with pytest.raises(InputError, match="Cannot use"):
        Accounts(loop).listed()


def test_there_is_no_account_until_one_is_added(tmp_path):
    accounts = Accounts(tmp_path)
    assert accounts.listed() == []
    assert accounts.log_in("admin", "admin") is None
    assert not accounts.path.exists()


def test_the_file_is_private_and_holds_no_secret(accounts):
    token = accounts.add_program("scada", "viewer")
    _, key = accounts.log_in("ann", PASSWORD)
    kept = accounts.path.read_bytes()
    assert b"$argon2id$" in kept
    assert not any(secret.encode() in kept for secret in (PASSWORD, token, key))
    assert stat.S_IMODE(accounts.path.stat().st_mode) == 0o600
    assert accounts.holder(token) == Account("scada", "viewer", is_program=True)
    assert accounts.log_in("scada", token) is None


@pytest.mark.parametrize("ending", ["time", "logout", "password", "removal"])
def test_a_session_ends(accounts, now, ending):
    _, key = accounts.log_in("ann", PASSWORD)
    assert Accounts(accounts.path.parent, lambda: now[0]).holder(key) == Account("ann", "operator")
    if ending == "time":
        now[0] += SESSION_SECONDS["operator"]
    elif ending == "logout":
        accounts.log_out(key)
    elif ending == "password":
        accounts.set_password("ann", "another passphrase")
    else:
        accounts.remove("ann")
        accounts.add("ann", "engineer", PASSWORD)
    assert accounts.holder(key) is None


def test_logging_in_works_when_nothing_can_be_written(accounts, monkeypatch):
    connect = sqlite3.connect
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda path: connect(f"file:{path}?mode=ro", uri=True))
        _, key = accounts.log_in("ann", PASSWORD)
        assert accounts.holder(key).name == "ann"
    accounts.set_password("ann", PASSWORD)
    assert accounts.holder(key) is None


def test_a_wide_keyboard_types_the_same_password(accounts):
    accounts.add("王伟", "viewer", "password\uff11\uff12\uff13")
    assert accounts.log_in(" 王伟", "password123")
    assert not accounts.log_in("王伟", "password124")


def test_a_damaged_or_newer_file_is_explained(accounts):
    with closing(sqlite3.connect(accounts.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer pitwatch"):
        accounts.listed()
    accounts.path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="If it is damaged"):
        accounts.listed()


def test_guessing_is_limited_and_locks_nobody_else_out(now):
    limit = attempts.Attempts(lambda: now[0])
    waits = [limit.begin("ann", "here") for _ in range(7)]
    assert waits == [0] * 5 + [attempts.WINDOW] * 2
    assert limit.begin("ann", "there") == limit.begin("bob", "here") == 0
    now[0] += attempts.WINDOW
    assert limit.begin("ann", "here") == 0


def test_guessing_across_names_or_addresses_is_limited_too(now):
    limit = attempts.Attempts(lambda: now[0])
    assert sum(not limit.begin(f"name {n}", "here") for n in range(99)) == attempts.FOR_ADDRESS
    assert sum(not limit.begin("ann", f"address {n}") for n in range(99)) == attempts.FOR_NAME


def test_the_account_command(cli, tmp_path, monkeypatch):
    site = tmp_path / "site.yaml"
    site.write_text('model: m.onnx\ncameras: {tail: {source: "rtsp://a:${UNSET}@127.0.0.1/s"}}')

    def with_password(password, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\r\n"))
        return cli("account", *arguments)

    assert "8 to" in with_password("short", "add", site, "ann").err
    assert with_password(PASSWORD, "add", site, "ann", "--role", "engineer").status == 0
    assert with_password(PASSWORD, "add", site, "ann").status == 2
    assert with_password("a new passphrase", "password", site, "ann").status == 0
    token = cli("account", "token", site, "scada").out.strip()
    accounts = Accounts(tmp_path / "site.state")
    assert accounts.log_in("ann", "a new passphrase")[0].role == "engineer"
    assert accounts.holder(token).role == "viewer"
    assert "Did you mean 'scada'" in cli("account", "remove", site, "scda").err
    assert cli("account", "remove", site, "scada").status == 0
    assert accounts.holder(token) is None
    listed = json.loads(cli("account", "list", site, "--json").out)
    assert listed == {"accounts": [{"name": "ann", "role": "engineer", "is_program": False}]}
    assert "not a state folder" in cli("account", "list", tmp_path).err
