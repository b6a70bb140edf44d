"""Who is asking, and whether their role allows it. Each route names the least role it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pitwatch.monitor.site.web import Web
from pitwatch.web.accounts import Account, Accounts, Role

_bearer = HTTPBearer(auto_error=False, description="A token from `pitwatch account token`.")
_Token = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


@dataclass(frozen=True)
class Access:
    web: Web
    accounts: Accounts | None  # None without a state folder


def cookie_name(request: Request) -> str:
    """Browsers share cookies between a host's ports, and each monitor has its own accounts."""
    return f"pitwatch_{request.scope['server'][1]}"


async def _caller(request: Request, token: _Token) -> Account | None:
    accounts: Accounts | None = request.app.state.access.accounts
    key = token.credentials if token else request.cookies.get(cookie_name(request))
    account = await run_in_threadpool(accounts.holder, key) if accounts and key else None
    if token and not account:
        raise _unknown("That token is not known.")
    return account


Caller = Annotated[Account | None, Depends(_caller)]


def _unknown(message: str = "Log in first.") -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _viewer(request: Request, account: Caller) -> None:
    if not (account or request.app.state.access.web.is_local):
        raise _unknown()


def _needs(role: Role) -> Callable[[Account | None], str]:
    def name(account: Caller) -> str:
        if not account:
            raise _unknown()
        if not account.may(role):
            raise HTTPException(403, f"That needs an {role}'s account.")
        return account.name

    return name


VIEWERS = Depends(_viewer)
Operator = Annotated[str, Depends(_needs("operator"))]  # the name, for the record
Engineer = Annotated[str, Depends(_needs("engineer"))]
