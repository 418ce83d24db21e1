"""The page of the signed-in account, and the administrator's page of all accounts."""

from dataclasses import replace
from threading import Lock
from typing import Annotated, Any, Literal

from fastapi import APIRouter, BackgroundTasks, Depends, Form, Request, Response
from pydantic import BaseModel

from db.repositories.accounts import Account
from pseudosiamese import accounts
from pseudosiamese.review.auth import credentials
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.web.dependencies import (
    ReadConnection,
    Service,
    SessionAccount,
    require_administrator,
    start_session,
)
from pseudosiamese.web.pages.sign_in import RATE_LIMIT_MESSAGE, FormField
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
# A new invitation ends the last, so the forms of a double click must finish in the order of their arrival.
_account_form_lock = Lock()


class AccountForm(BaseModel):
    action: Literal["add", "change", "invite", "remove"]
    email: str = ""
    name: str = ""
    all_journals: bool = False
    journals: list[str] = []
    people: str = ""
    administrator: bool = False

    @property
    def permissions(self) -> dict[str, Any]:
        people = [person_id.strip() for person_id in self.people.split(";") if person_id.strip()]
        return self.model_dump(include={"journals", "all_journals", "administrator"}) | {"people": people}

    def matches_invited_account(self, account: Account) -> bool:
        """Return whether ``account`` has no password yet, and is the one that this form adds."""
        return (
            (account.email, account.administrator) == (self.email.strip().lower(), self.administrator)
            and not account.password_hash
            and self.name.strip() in ("", account.name)
            and (account.journals is None, set(account.journals or ()))
            == (self.all_journals, set(self.journals))
            and set(account.people) == set(self.permissions["people"])
        )


@router.post("/sign-out")
def sign_out(
    request: Request, service: Service, account: SessionAccount, background_tasks: BackgroundTasks
) -> Response:
    request.session.clear()
    background_tasks.add_task(credentials.revoke_sessions, service.engine, account)
    return redirect_to("/sign-in")


@router.get("/account")
def show_own_account(request: Request) -> Response:
    return render_page(request, "account.html", token=None)


@router.post("/account")
def update_own_account(
    request: Request,
    service: Service,
    connection: ReadConnection,
    account: SessionAccount,
    action: Annotated[Literal["password", "token"], Form()],
    current: FormField = "",
    password: FormField = "",
) -> Response:
    if action == "token":
        return render_page(request, "account.html", token=accounts.token(account.email, db=service.engine))
    try:
        if not request.app.state.rate_limiter.allow_attempt(request, account.email):
            raise InvalidActionError(RATE_LIMIT_MESSAGE)
        if not credentials.authenticate_password(connection, account.email, current):
            raise InvalidActionError(N_("That is not your current password."))
        start_session(request, accounts.password(account.email, password, db=service.engine))
    except InvalidActionError as error:
        return render_page(request, "account.html", 422, token=None, error=str(error))
    request.app.state.rate_limiter.reset_limits(request, account.email)
    request.session["flash"] = N_("Your password is changed. Other sessions and any API token have ended.")
    return redirect_to("/account")


@router.get("/accounts", dependencies=[Depends(require_administrator)])
def show_accounts(request: Request, service: Service) -> Response:
    return _render_accounts_page(request, service)


@router.post("/accounts", dependencies=[Depends(require_administrator)])
def submit_account_form(request: Request, service: Service, form: Annotated[AccountForm, Form()]) -> Response:
    with _account_form_lock:
        return _save_account_form(request, service, form)


def _save_account_form(request: Request, service: Service, form: AccountForm) -> Response:
    try:
        if form.action == "add":
            _add_account_once(service, form)
        elif form.action == "change":
            accounts.change(form.email, **form.permissions, db=service.engine)
        elif form.action == "remove":
            accounts.remove(form.email, db=service.engine)
        if form.action in ("add", "invite"):
            url = accounts.invite(form.email, link=str(request.base_url), db=service.engine)
            return _render_accounts_page(request, service, invitation={"email": form.email, "url": url})
    except InvalidActionError as error:
        return _render_accounts_page(request, service, status_code=422, error=str(error))
    request.session["flash"] = N_("The change is saved.")
    return redirect_to("/accounts")


def _add_account_once(service: Service, form: AccountForm) -> None:
    """Add the account. A repeated form, as after a double click, is no error until it has a password."""
    try:
        accounts.add(form.email, name=form.name, **form.permissions, db=service.engine)
    except InvalidActionError:
        if not any(map(form.matches_invited_account, accounts.show(db=service.engine))):
            raise


def _render_accounts_page(request: Request, service: Service, **variables: Any) -> Response:
    all_accounts = accounts.show(db=service.engine)
    with open_read_context(service) as context:
        unmatched_emails = [
            account.email
            for account in all_accounts
            if not replace(context, account=account).conflicts.appears_in_log
        ]
    return render_page(
        request,
        "accounts.html",
        accounts=all_accounts,
        unmatched_emails=unmatched_emails,
        journals=context.cache.journals,
        invitation=variables.pop("invitation", None),
        **variables,
    )
