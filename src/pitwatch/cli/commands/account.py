import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pitwatch.cli import options

if TYPE_CHECKING:
    from pitwatch.web.accounts import Accounts

app = typer.Typer(help="Manage the control room's accounts and tokens.", no_args_is_help=True)

Site = Annotated[
    Path,
    typer.Argument(metavar="SITE.yaml", help="A site file or a hub file, or its state folder."),
]
Name = Annotated[str, typer.Argument(metavar="NAME")]
RoleOption = Annotated[
    Literal["viewer", "operator", "engineer"],
    typer.Option(help="An operator answers alarms and resets stops; an engineer also edits zones."),
]


@app.command()
def add(site: Site, name: Name, role: RoleOption = "viewer") -> None:
    """Add a person. The password is asked for, or read from standard input."""
    _accounts(site).add(name, role, _ask_password())
    print(f"Added {name} as {role}.")


@app.command()
def token(site: Site, name: Name, role: RoleOption = "viewer") -> None:
    """Add a program, and print its token. It is shown only this once."""
    print(_accounts(site).add_program(name, role))


@app.command()
def password(site: Site, name: Name) -> None:
    """Set a new password, which also logs the person out everywhere."""
    accounts = _accounts(site)
    accounts.set_password(accounts.named(name).name, _ask_password())
    print(f"Set the password of {name}.")


@app.command()
def remove(site: Site, name: Name) -> None:
    """Remove a person or a program, with effect at once."""
    _accounts(site).remove(name)
    print(f"Removed {name}.")


@app.command("list")
def show(site: Site, as_json: options.JsonOption = False) -> None:
    """List the accounts."""
    accounts = _accounts(site).listed()
    if as_json:
        options.print_json({"accounts": [account._asdict() for account in accounts]})
    elif accounts:
        rows = [(a.name, a.role, "token" if a.is_program else "password") for a in accounts]
        options.print_table(("name", "role", "logs in by"), rows)
    else:
        print(f"No accounts yet. Add one: pitwatch account add {site} NAME --role engineer")


def _accounts(site: Path) -> Accounts:
    from pitwatch.web.accounts import Accounts
    from pitwatch.web.hub.settings import state_folder

    return Accounts(state_folder(site))


def _ask_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
