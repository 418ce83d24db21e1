"""The ``accounts`` commands."""

import sys
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db

app = typer.Typer(
    help="Who may sign in to the queue.\n\nExample: pseudosiamese accounts show",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Email = Annotated[str, typer.Argument(help="The email that the editorial system has for them.")]
Journals = Annotated[
    list[str] | None, typer.Option("--journal", metavar="NAME", help="A journal they may see. Repeatable.")
]
AllJournals = Annotated[bool, typer.Option("--all-journals", help="They may see every journal.")]
People = Annotated[
    list[str] | None,
    typer.Option("--person", metavar="ID", help="Their own id in the log, if the email does not find it."),
]
Link = Annotated[str, typer.Option(metavar="URL", help="The URL at which editors open the queue.")]
_DEFAULT_LINK = "http://127.0.0.1:8000"


@app.command()
def add(
    email: Email,
    db: Db = None,
    name: Annotated[str, typer.Option(help="Default: the email.")] = "",
    journals: Journals = None,
    all_journals: AllJournals = False,
    people: People = None,
    administrator: Annotated[bool, typer.Option("--administrator", help="They manage accounts.")] = False,
    link: Link = _DEFAULT_LINK,
) -> None:
    """Create an account, and print the link at which its holder chooses a password.

    Example: pseudosiamese accounts add li.wei@example.org --all-journals
    """
    pseudosiamese.accounts.add(
        email,
        name=name,
        journals=journals or (),
        all_journals=all_journals,
        people=people or (),
        administrator=administrator,
        db=db,
    )
    invite(email, db, link)
    _warn_if_unmatched(email, db)
    _print_warnings(db)


@app.command()
def show(db: Db = None) -> None:
    """List the accounts and what each may see.

    Example: pseudosiamese accounts show
    """
    for account in pseudosiamese.accounts.show(db=db):
        journals = "; ".join(account.journals or ["all journals"])
        labels = ["administrator"] * account.administrator + ["no password yet"] * (not account.password_hash)
        typer.echo("\t".join([account.email, account.name, journals, *labels]))
        _warn_if_unmatched(account.email, db)
    _print_warnings(db)


@app.command()
def change(
    email: Email,
    db: Db = None,
    journals: Journals = None,
    all_journals: AllJournals = False,
    people: People = None,
    administrator: Annotated[bool | None, typer.Option(help="Whether they manage accounts.")] = None,
) -> None:
    """Change what an account may see and do. What is not given stays as it is.

    Example: pseudosiamese accounts change li.wei@example.org --administrator
    """
    pseudosiamese.accounts.change(
        email, journals=journals, all_journals=all_journals, people=people, administrator=administrator, db=db
    )
    _warn_if_unmatched(email, db)
    _print_warnings(db)


@app.command()
def remove(email: Email, db: Db = None) -> None:
    """Delete an account. Its cases become unassigned, and its verdicts stay in the history.

    Example: pseudosiamese accounts remove li.wei@example.org
    """
    pseudosiamese.accounts.remove(email, db=db)
    _print_warnings(db)


@app.command()
def invite(email: Email, db: Db = None, link: Link = _DEFAULT_LINK) -> None:
    """Print a link that sets an account's password. It works once, within a week, and cancels earlier links.

    Example: pseudosiamese accounts invite li.wei@example.org --link https://desk.example.org
    """
    typer.echo(pseudosiamese.accounts.invite(email, link=link, db=db))


@app.command()
def password(email: Email, db: Db = None) -> None:
    """Set a password, typed at a prompt or piped in. That ends the account's sessions and token.

    Example: pseudosiamese accounts password li.wei@example.org
    """
    if sys.stdin.isatty():
        new_password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        new_password = sys.stdin.readline().rstrip("\r\n")
    pseudosiamese.accounts.password(email, new_password, db=db)


@app.command()
def token(email: Email, db: Db = None) -> None:
    """Print a new token for the JSON API, in place of the account's last.

    Example: pseudosiamese accounts token li.wei@example.org
    """
    typer.echo(pseudosiamese.accounts.token(email, db=db))


def _print_warnings(db: Db) -> None:
    for warning in pseudosiamese.accounts.get_warnings(db=db):
        typer.echo(f"Warning: {warning}", err=True)


def _warn_if_unmatched(email: str, db: Db) -> None:
    if unknown_ids := pseudosiamese.accounts.unmatched(email, db=db):
        typer.echo(
            f"Warning: nobody in the log is known as {' or '.join(unknown_ids)}, so cases about this editor "
            f"may be shown to them. If they are in the log: accounts change {email} --person ID",
            err=True,
        )
