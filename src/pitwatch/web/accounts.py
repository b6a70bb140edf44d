"""Accounts, with their passwords, sessions and tokens, of which only hashes are kept."""

import hashlib
import secrets
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from pitwatch.errors import InputError, PitwatchError, suggest
from pitwatch.files import is_there

Role = Literal["viewer", "operator", "engineer"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that the ones before it may

FILE_NAME = "accounts.sqlite"
FORMAT_VERSION = 1
MAX_NAME = 64
MIN_PASSWORD, MAX_PASSWORD = 8, 1000
# A wall screen stays logged in; a login that can act ends after a long shift.
SESSION_SECONDS: dict[Role, int] = {
    "viewer": 90 * 86400,
    "operator": 14 * 3600,
    "engineer": 14 * 3600,
}

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, role TEXT NOT NULL, password TEXT);
CREATE TABLE IF NOT EXISTS keys (digest TEXT PRIMARY KEY, name TEXT NOT NULL, expires REAL);
PRAGMA user_version = {FORMAT_VERSION};
"""
# Argon2id in 19 MiB on one core: the box has cameras to watch.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


class Account(NamedTuple):
    name: str
    role: Role
    is_program: bool = False

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def as_typed_anywhere(text: str) -> str:
    """Keyboards differ in how they spell an accent, and Chinese ones type wide letters."""
    return unicodedata.normalize("NFKC", text)


class Accounts:
    """Safe from any thread and process. A change holds at once, for open sessions too."""

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self.path = folder / FILE_NAME
        self._clock = clock
        self._hashing = threading.Lock()
        self._unsaved: dict[str, tuple[str, float]] = {}  # sessions: password hash and expiry

    def listed(self) -> list[Account]:
        rows = self._read("SELECT name, role, password IS NULL FROM accounts ORDER BY name")
        return [Account(name, role, bool(is_program)) for name, role, is_program in rows]

    def add(self, name: str, role: Role, password: str) -> None:
        hashed = _hash(password)
        with self._writing() as db:
            _insert(db, name, role, hashed)

    def add_program(self, name: str, role: Role) -> str:
        """Its token, which cannot be had again."""
        token = f"pitwatch_{secrets.token_urlsafe(32)}"
        with self._writing() as db:
            name = _insert(db, name, role, None)
            db.execute("INSERT INTO keys VALUES (?, ?, NULL)", (_digest(token), name))
        return token

    def named(self, name: str) -> Account:
        accounts = {account.name: account for account in self.listed()}
        if account := accounts.get(as_typed_anywhere(name).strip()):
            return account
        hint = suggest(name, accounts) if accounts else "There are none yet."
        raise InputError(f"There is no account '{name}'. {hint}")

    def set_password(self, name: str, password: str) -> None:
        """Ends the account's sessions."""
        account, hashed = self.named(name), _hash(password)
        if account.is_program:
            raise InputError(f"'{name}' has a token. For a new one, remove it and add it again.")
        with self._writing() as db:
            db.execute("UPDATE accounts SET password = ? WHERE name = ?", (hashed, account.name))
            db.execute("DELETE FROM keys WHERE name = ?", (account.name,))

    def remove(self, name: str) -> None:
        name = self.named(name).name
        with self._writing() as db:
            db.execute("DELETE FROM accounts WHERE name = ?", (name,))
            db.execute("DELETE FROM keys WHERE name = ?", (name,))

    def log_in(self, name: str, password: str) -> tuple[Account, str] | None:
        """The account and a session key. An unknown name takes as long as a wrong password."""
        name, password = as_typed_anywhere(name).strip(), as_typed_anywhere(password)
        query = "SELECT role, password FROM accounts WHERE name = ? AND password IS NOT NULL"
        rows = self._read(query, name)
        with self._hashing:
            if not rows:
                _hasher.hash(password)
                return None
            role, hashed = rows[0]
            try:
                _hasher.verify(hashed, password)
            except VerificationError, InvalidHashError:
                return None
        key, now = secrets.token_urlsafe(32), self._clock()
        expires = now + SESSION_SECONDS[role]
        try:
            with self._writing() as db:
                db.execute("DELETE FROM keys WHERE expires < ?", (now,))
                db.execute("INSERT INTO keys VALUES (?, ?, ?)", (_digest(key), name, expires))
        except PitwatchError:  # a full disk is an alarm that someone must log in to answer
            self._unsaved[_digest(key)] = (hashed, expires)
        return Account(name, role), key

    def log_out(self, key: str) -> None:
        if not self._unsaved.pop(_digest(key), None):
            with self._writing() as db:
                db.execute("DELETE FROM keys WHERE digest = ? AND expires", (_digest(key),))

    def holder(self, key: str) -> Account | None:
        """Whose session key or token this is."""
        digest, now = _digest(key), self._clock()
        hashed, expires = self._unsaved.get(digest, (None, 0.0))
        rows = self._read(
            "SELECT name, role, password IS NULL FROM accounts WHERE password = ? OR name = "
            "(SELECT name FROM keys WHERE digest = ? AND (expires IS NULL OR expires > ?))",
            hashed if expires > now else None,
            digest,
            now,
        )
        return Account(rows[0][0], rows[0][1], bool(rows[0][2])) if rows else None

    def _read(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._explained():
            if not is_there(self.path):
                return []
            with closing(sqlite3.connect(self.path)) as db:
                return db.execute(query, values).fetchall() if self._version(db) else []

    @contextmanager
    def _writing(self) -> Generator[sqlite3.Connection]:
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            with closing(sqlite3.connect(self.path)) as db, db:
                if not self._version(db):
                    db.executescript(_SCHEMA)
                yield db

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} is from a newer pitwatch. Upgrade this one.")
        return version

    @contextmanager
    def _explained(self) -> Generator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot use {self.path}: {getattr(error, 'strerror', error)}. It must belong to "
                "the user who runs the monitor. If it is damaged, delete it and add the accounts."
            ) from None


def check_name(name: str) -> str:
    name = as_typed_anywhere(name).strip()
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"An account's name must be 1 to {MAX_NAME} printable characters.")
    return name


def _insert(db: sqlite3.Connection, name: str, role: Role, hashed: str | None) -> str:
    name = check_name(name)
    try:
        db.execute("INSERT INTO accounts VALUES (?, ?, ?)", (name, role, hashed))
    except sqlite3.IntegrityError:
        raise InputError(f"There is an account '{name}' already. Remove it first.") from None
    return name


def _hash(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD or not password.isprintable():
        raise InputError(
            f"A password must be {MIN_PASSWORD} to {MAX_PASSWORD:,} printable characters."
        )
    return _hasher.hash(as_typed_anywhere(password))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
