"""Which indicators of misconduct an offender shows, and how strongly.

`stealth` is in [0, 1). At 0, an offender shows all but one of the kind's indicators, strongly; near 1,
two of them, weakly.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..editorial_log import EditorialLog
from ..records import Person, Review, Submission

INDICATOR_RATE = 0.85  # Probability that one of the offender's indicators appears on a submission.
MAX_STEALTH_WITHOUT_MASKING = 0.5  # Above it, the offender masks the IP address or the device, not both.
FAST_AND_SHORT = ("fast_review", "short_report")


@dataclass(frozen=True)
class Offender:
    log: EditorialLog
    stealth: float
    indicators: tuple[str, ...]

    def sample_indicators(self) -> list[str]:
        """Return the indicators that appear on one submission: most of them, and at least one."""
        return [name for name in self.indicators if self.log.sample_bool(INDICATOR_RATE)] or [
            self.indicators[0]
        ]

    def rewrite_review(self, submission: Submission, review: Review, indicators: Collection[str]) -> None:
        """Make `review` favorable, and fast or short if `indicators` say so."""
        self.log.make_reviews_favorable(submission, review.reviewer, accept_rate=0.9 - 0.6 * self.stealth)
        if "fast_review" in indicators:
            self.log.make_review_fast(review, max_days=0.7 + 3 * self.stealth)
        if "short_report" in indicators:
            self.log.truncate_report(review)

    def copy_access(self, account: Person, operator: Person) -> None:
        """Give `account` the IP addresses and devices of `operator`, except those that are masked."""
        is_masking = self.stealth > MAX_STEALTH_WITHOUT_MASKING
        masked = self.log.rng.choice(["ip_address", "device"]) if is_masking else None
        vpn_ip_addresses = self.log.population.vpn_ip_addresses
        account.ip_addresses = vpn_ip_addresses if masked == "ip_address" else operator.ip_addresses
        if masked != "device":
            account.devices = operator.devices


def sample_offender(log: EditorialLog, indicators: Sequence[str]) -> Offender:
    """Return an offender with uniform random stealth and a subset of `indicators`."""
    stealth = log.rng.random()
    indicator_count = 2 + round((1 - stealth) * (len(indicators) - 3))
    return Offender(log, stealth, tuple(log.rng.sample(indicators, indicator_count)))


def sample_first_reviews(log: EditorialLog, submission: Submission) -> list[Review]:
    """Return one or two of the first-round reviews, if there are any."""
    reviews = submission.first_reviews
    return log.rng.sample(reviews, min(len(reviews), log.rng.choice([1, 2, 2])))
