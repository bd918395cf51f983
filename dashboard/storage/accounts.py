"""Accounts, passwords and one-time links."""

import hashlib
import secrets
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dashboard import clock
from dashboard.errors import Refused
from dashboard.storage.models import Account, Role, SignInLink

LINK_LIFETIME = timedelta(hours=24)
_hasher = PasswordHasher()


def any_exist(session: Session) -> bool:
    return session.scalar(select(Account.id).limit(1)) is not None


def find(session: Session, username: str) -> Account | None:
    return session.scalar(select(Account).filter_by(username=username.casefold()))


def create(
    session: Session, username: str, full_name: str, role: Role, site: str | None = None
) -> Account:
    if find(session, username):
        raise Refused("Another account has that username.")
    account = Account(username=username.casefold(), full_name=full_name, role=role, site=site)
    sign_out(account)
    session.add(account)
    session.flush()
    return account


def set_password(account: Account, password: str) -> None:
    account.password_hash = _hasher.hash(password)
    sign_out(account)


def sign_out(account: Account) -> None:
    account.session_token = secrets.token_urlsafe(32)


def password_matches(account: Account | None, password: str) -> bool:
    """Takes as long for an unknown account, so that the time does not tell which exist."""
    try:
        return _hasher.verify((account and account.password_hash) or _decoy_hash(), password)
    except VerificationError:
        return False


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_urlsafe(32))


def issue_link(session: Session, account: Account | None, sets_password: bool = True) -> str:
    """Return a token that works once, in place of any earlier one for this account."""
    account_id = account.id if account else None
    session.execute(delete(SignInLink).filter_by(account_id=account_id))
    token = secrets.token_urlsafe(24)
    session.add(
        SignInLink(
            token_hash=_digest(token),
            account_id=account_id,
            sets_password=sets_password,
            expires_at=clock.now() + LINK_LIFETIME,
        )
    )
    return token


def find_link(session: Session, token: str) -> SignInLink:
    link = session.get(SignInLink, _digest(token))
    if not link or link.expires_at < clock.now() or (not link.account_id and any_exist(session)):
        raise Refused("This link has been used or has expired. Ask for a new one.")
    return link


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
