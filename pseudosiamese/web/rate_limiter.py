"""Rate limiting of password attempts."""

from fastapi import Request
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

WINDOW_MINUTES = 15
# Attempts per window. The pair has the lowest limit, so that others' guesses rarely lock an editor out.
MAX_ATTEMPTS_PER_IP_ADDRESS = 100
MAX_ATTEMPTS_PER_IP_ADDRESS_AND_EMAIL = 5
MAX_ATTEMPTS_PER_EMAIL = 25
MAX_EMAIL_KEY_LENGTH = 300  # Bounds the memory used per key.


class LoginRateLimiter:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def allow_attempt(self, request: Request, email: str) -> bool:
        """Count an attempt, and return whether it is within all limits."""
        return all(self._limiter.hit(*limit) for limit in _get_limits(request, email))

    def reset_limits(self, request: Request, email: str) -> None:
        """Clear the counts of ``email`` after a correct password. The count of the IP address remains."""
        for limit in _get_limits(request, email)[1:]:
            self._limiter.clear(*limit)


def _get_limits(request: Request, email: str) -> list[tuple[RateLimitItem, str]]:
    ip_address = request.client.host if request.client else ""
    email = email.strip().lower()[:MAX_EMAIL_KEY_LENGTH]
    limits = (
        (MAX_ATTEMPTS_PER_IP_ADDRESS, ip_address),
        (MAX_ATTEMPTS_PER_IP_ADDRESS_AND_EMAIL, f"{ip_address} {email}"),
        (MAX_ATTEMPTS_PER_EMAIL, email),
    )
    return [(RateLimitItemPerMinute(max_attempts, WINDOW_MINUTES), key) for max_attempts, key in limits]
