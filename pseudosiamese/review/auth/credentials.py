"""Authentication by password, API token, session or invitation code. Each returns None on failure."""

import hashlib
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import Connection, Engine

from db.repositories.accounts import (
    Account,
    read_account,
    read_account_by_token,
    read_accounts,
    update_account,
)
from db.repositories.review_state import lock_review_state, read_review_state
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_

MIN_PASSWORD_LENGTH = 12
INVITATION_MAX_AGE_SECONDS = 7 * 24 * 3600
_hasher = PasswordHasher()


def has_administrator(connection: Connection) -> bool:
    """Return whether an administrator with a password exists."""
    return any(account.administrator and account.password_hash for account in read_accounts(connection))


def hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InvalidActionError(N_("Choose a password of at least 12 characters."))
    return _hasher.hash(password)


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def generate_security_stamp() -> str:
    """Return a value for ``Account.stamp``. Sessions and invitations are valid only until it changes."""
    return secrets.token_hex(16)


def revoke_sessions(engine: Engine, account: Account) -> None:
    with lock_review_state(engine) as connection:
        update_account(connection, account.email, stamp=generate_security_stamp())


def authenticate_password(connection: Connection, email: str, password: str) -> Account | None:
    account = read_account(connection, email.strip().lower())
    try:
        # The dummy hash makes an unknown email take as long as a wrong password.
        _hasher.verify((account and account.password_hash) or _get_dummy_hash(), password)
    except VerificationError:
        return None
    return account


def authenticate_token(connection: Connection, token: str) -> Account | None:
    return read_account_by_token(connection, hash_token(token))


def authenticate_stamp(connection: Connection, email: str, stamp: str) -> Account | None:
    account = read_account(connection, email)
    return account if account and secrets.compare_digest(account.stamp, stamp) else None


def create_invitation_code(connection: Connection, account: Account) -> str:
    """Return a signed code that is valid for a week, or until the account gets another code or stamp."""
    invitation_count = account.invitation_count + 1
    update_account(connection, account.email, invitation_count=invitation_count)
    return _create_serializer(connection).dumps([account.email, account.stamp, invitation_count])


def authenticate_invitation(connection: Connection, code: str) -> Account | None:
    try:
        email, stamp, invitation_count = _create_serializer(connection).loads(
            code, max_age=INVITATION_MAX_AGE_SECONDS
        )
    except (BadData, ValueError):
        return None
    account = authenticate_stamp(connection, email, stamp)
    return account if account and account.invitation_count == invitation_count else None


def _create_serializer(connection: Connection) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(read_review_state(connection).secret, salt="invitation")


@cache
def _get_dummy_hash() -> str:
    return _hasher.hash(secrets.token_hex())
