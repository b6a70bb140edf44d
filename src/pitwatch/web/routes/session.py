"""Logging in and out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from pitwatch.web.access import Access, Caller, cookie_name
from pitwatch.web.accounts import MAX_PASSWORD, SESSION_SECONDS, Role, as_typed_anywhere
from pitwatch.web.attempts import Attempts
from pitwatch.web.routes.fields import Body, Name

Mode = Literal["site", "source", "hub"]


class Login(Body):
    name: Name
    password: Annotated[str, Field(max_length=MAX_PASSWORD)]


@dataclass(frozen=True)
class Session:
    mode: Mode
    name: str | None
    role: Role | None
    may_look: bool
    has_accounts: bool


def router(access: Access, mode: Mode, note: Callable[[str, str], None]) -> APIRouter:
    routes, attempts, accounts = APIRouter(tags=["session"]), Attempts(), access.accounts

    @routes.get("/session")
    def session(account: Caller) -> Session:
        """Who is logged in. Open to all."""
        name, role = (account.name, account.role) if account else (None, None)
        may_look = bool(account) or access.web.is_local
        return Session(mode, name, role, may_look, bool(accounts and accounts.listed()))

    @routes.post("/login", status_code=204)
    def log_in(login: Login, request: Request, response: Response) -> None:
        """Set a session cookie. Programs send a token instead."""
        name = as_typed_anywhere(login.name).strip()
        address = request.client.host if request.client else "unknown"
        if wait := math.ceil(attempts.begin(name, address)):
            message = f"Too many wrong passwords. Try again in {wait} s."
            raise HTTPException(429, message, {"Retry-After": str(wait)})
        opened = accounts.log_in(name, login.password) if accounts else None
        if not opened:
            # People type their password as their name, so only a known name is recorded.
            is_known = accounts and any(name == account.name for account in accounts.listed())
            note("login_refused", f"{name if is_known else 'an unknown name'} from {address}")
            raise HTTPException(401, "The name or the password is wrong.")
        account, key = opened
        attempts.succeeded(name, address)
        note("login", f"by {account.name} from {address}")
        response.set_cookie(
            cookie_name(request),
            key,
            max_age=SESSION_SECONDS[account.role],
            secure=request.headers.get("origin", request.url.scheme).startswith("https"),
            httponly=True,
            samesite="strict",
        )

    @routes.post("/logout", status_code=204)
    def log_out(account: Caller, request: Request, response: Response) -> None:
        """End this session."""
        key = request.cookies.get(cookie_name(request))
        if accounts and account and key:
            accounts.log_out(key)
            note("logout", f"by {account.name}")
        response.delete_cookie(cookie_name(request))

    return routes
