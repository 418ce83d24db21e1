"""Notification by email or webhook that a nightly run has ended. It contains only counts and a link."""

import smtplib
import ssl
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from email import policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from urllib.parse import unquote, urlsplit

import httpx

from db.errors import ConfigurationError
from pseudosiamese.review.i18n import get_translations
from pseudosiamese.review.reports.nightly_digest import CaseCounts

TIMEOUT_SECONDS = 20
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class NotificationOptions:
    """Where notifications go. The SMTP and webhook URLs may contain secrets, so no message shows them."""

    smtp_url: str | None = field(default=None, repr=False)
    mail_to: Sequence[str] = ()
    mail_from: str | None = None
    webhook_url: str | None = field(default=None, repr=False)
    queue_url: str | None = None

    def __post_init__(self) -> None:
        _validate_url("--smtp", self.smtp_url, ("smtp", "smtps"), "smtp://USER:PASSWORD@HOST:587")
        _validate_url("--webhook", self.webhook_url, ("http", "https"), "https://HOST/PATH")
        _validate_url("--link", self.queue_url, ("http", "https"), "https://HOST")
        if bool(self.smtp_url) != bool(self.mail_to):
            raise ConfigurationError(
                "Email needs both a server (--smtp) and a recipient (--mail-to). Pass both or neither."
            )
        for email in filter(None, (*self.mail_to, self.mail_from)):
            if "@" not in email or not email.isprintable():
                raise ConfigurationError(
                    f"{email!r} is not a mail address. Correct --mail-to or --mail-from."
                )


def send_notifications(
    options: NotificationOptions, counts: CaseCounts, alert_count: int, language: str
) -> list[str]:
    """Send the email and the webhook request, where configured. Return a warning for each that failed."""
    _ = get_translations(language).gettext
    fields = asdict(counts) | {"alerts": alert_count}
    subject = _("Integrity screening: %(new)d new, %(changed)d changed, %(returned)d returned") % fields
    lines = [subject, _("Cases to review: %(to_review)d. Follow-ups due: %(follow_ups_due)d.") % fields]
    if alert_count:
        lines.append(_("The export may be stale or incomplete. See the queue or the digest."))
    text = "\n".join(filter(None, (*lines, options.queue_url)))
    failures = []
    if options.smtp_url:
        try:
            _send_email(options, options.smtp_url, subject, text)
        except (OSError, UnicodeError) as error:
            failures.append(
                f"The mail notice was not sent ({str(error) or type(error).__name__}). Check --smtp."
            )
    if options.webhook_url:
        try:
            payload = {"text": text, "link": options.queue_url, **fields}
            httpx.post(options.webhook_url, json=payload, timeout=TIMEOUT_SECONDS).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__
            if isinstance(error, httpx.HTTPStatusError):
                cause = f"HTTP {error.response.status_code}"
            failures.append(f"The webhook notice was not sent ({cause}). Check --webhook.")
    return [f"{failure} The results are stored, and the next notice will count them." for failure in failures]


def _send_email(options: NotificationOptions, smtp_url: str, subject: str, text: str) -> None:
    # Not every server offers 8BITMIME.
    message, url = EmailMessage(policy.SMTP.clone(cte_type="7bit")), urlsplit(smtp_url)
    message["Subject"], message["Date"] = subject, formatdate(usegmt=True)
    message["From"] = sender = options.mail_from or options.mail_to[0]
    message["To"] = ", ".join(options.mail_to)
    message["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
    message.set_content(text)
    host, tls_context = url.hostname or "", ssl.create_default_context()
    server: smtplib.SMTP
    if url.scheme == "smtps":
        server = smtplib.SMTP_SSL(
            host, url.port or smtplib.SMTP_SSL_PORT, timeout=TIMEOUT_SECONDS, context=tls_context
        )
    else:
        server = smtplib.SMTP(host, url.port or smtplib.SMTP_PORT, timeout=TIMEOUT_SECONDS)
    with server:
        server.ehlo()
        # A password is never sent unencrypted to a remote host: `starttls` raises if the server lacks it.
        if (
            url.scheme == "smtp"
            and host not in _LOOPBACK_HOSTS
            and (url.username or server.has_extn("starttls"))
        ):
            server.starttls(context=tls_context)
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        if refused := server.send_message(message):
            raise smtplib.SMTPRecipientsRefused(refused)


def _validate_url(option: str, value: str | None, schemes: tuple[str, ...], example: str) -> None:
    try:
        url = urlsplit(value or "")
        is_valid = not value or (url.scheme in schemes and bool(url.hostname) and url.port != 0)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ConfigurationError(f"{option} cannot be read as a URL. Write it as {example}.")
