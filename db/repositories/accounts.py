"""The editors' accounts."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from db.tables.review import accounts


@dataclass(frozen=True)
class Account:
    """A user who may sign in. ``journals`` is None for access to every journal."""

    email: str
    name: str
    administrator: bool = False
    journals: list[str] | None = None
    people: list[str] = field(default_factory=list)
    password_hash: str | None = field(default=None, repr=False)
    token_hash: str | None = field(default=None, repr=False)
    stamp: str = field(default="", repr=False)
    seen_run: int = 0
    earlier_run: int = 0
    invitation_count: int = 0

    @property
    def known_as(self) -> tuple[str, ...]:
        """The identifiers that the log may use for this user. A log with names only uses names as ids."""
        return tuple(filter(None, (self.email, self.name, *self.people)))


def read_accounts(connection: Connection, *conditions: ColumnElement[bool]) -> list[Account]:
    rows = connection.execute(select(accounts).where(*conditions).order_by(accounts.c.email))
    return [Account(**row._asdict()) for row in rows]


def read_account(connection: Connection, email: str) -> Account | None:
    return next(iter(read_accounts(connection, accounts.c.email == email)), None)


def read_account_by_token(connection: Connection, token_hash: str) -> Account | None:
    return next(iter(read_accounts(connection, accounts.c.token_hash == token_hash)), None)


def insert_account(connection: Connection, account: Account) -> None:
    connection.execute(insert(accounts).values(vars(account)))


def update_account(connection: Connection, email: str, **changes: Any) -> None:
    connection.execute(update(accounts).where(accounts.c.email == email).values(changes))


def delete_account(connection: Connection, email: str) -> None:
    connection.execute(delete(accounts).where(accounts.c.email == email))
