"""IP addresses and devices that honest people share."""

import numpy as np
import pandas as pd

from ..core.arrays import Array, build_pair_keys
from ..core.log import Log
from ..core.sampling import LogNormal, draw_salt, hash_to_uniform
from ..core.schema import hash_to_code

LAB_IP_PROBABILITY, LAB_COMPUTER_PROBABILITY = 0.6, 0.12  # Per lab.
LAB_COMPUTER_USE_PROBABILITY, CARRIER_NAT_PROBABILITY = 0.7, 0.15  # Per person.
CAMPUS_NAT_PROBABILITY_RANGE, VPN_PROBABILITY_RANGE = (
    (0.15, 0.5),
    (0.02, 0.08),
)  # Per institution; per person.
# Shared IP addresses per country's carriers and per VPN, for each block of people.
CARRIER_IP_COUNT, VPN_IP_COUNT, PEOPLE_PER_BLOCK = 3, 5, 4000
PROXY_PROBABILITY, PROXY_DAYS = 0.15, LogNormal(150, 1.3)  # Per journal.


def assign_shared_connections(log: Log) -> dict[str, Array]:
    """Give some people shared IP addresses and devices. Return the codes used, by look-alike name."""
    rng, people, count = log.rng, log.people, len(log.people)
    salt = draw_salt(rng)
    country = pd.factorize(people.country)[0]
    block_count = 1 + count // PEOPLE_PER_BLOCK
    lab_draw = hash_to_uniform(people.lab, salt)
    uses_lab_computer = (lab_draw < LAB_COMPUTER_PROBABILITY) & log.draw_mask(
        LAB_COMPUTER_USE_PROBABILITY, count
    )
    uses_campus_nat = hash_to_uniform(people.institution, salt + 1) < rng.uniform(
        *CAMPUS_NAT_PROBABILITY_RANGE
    )
    uses_carrier_nat = log.draw_mask(CARRIER_NAT_PROBABILITY, count)
    carrier = build_pair_keys(country, rng.integers(CARRIER_IP_COUNT * block_count, size=count))
    uses_vpn = log.draw_mask(rng.uniform(*VPN_PROBABILITY_RANGE), count)
    patterns = (
        ("one_lab", "ip", lab_draw < LAB_IP_PROBABILITY, people.lab),
        ("lab_computer", "device", uses_lab_computer, people.lab),
        ("campus_nat", "ip", uses_campus_nat, people.institution),
        ("carrier_nat", "home_ip", uses_carrier_nat, carrier),
        ("vpn", "home_ip", uses_vpn, rng.integers(VPN_IP_COUNT * block_count, size=count)),
    )
    shared_codes = {}
    for pattern_salt, (name, column, mask, keys) in enumerate(patterns, salt + 10):
        shared_codes[name] = people[column][mask] = hash_to_code(keys[mask], pattern_salt)
    return shared_codes


def add_journal_proxies(log: Log) -> None:
    """For a period, replace all IP addresses in some journals with that of the journal's reverse proxy."""
    rng, submissions, reviews = log.rng, log.submissions, log.reviews
    journal_count = submissions.journal.max() + 1
    center = rng.choice(submissions.submitted_at, journal_count)
    days = np.where(
        log.draw_mask(PROXY_PROBABILITY, journal_count), PROXY_DAYS.draw_values(rng, journal_count), 0
    )
    proxy_ip = log.draw_codes(journal_count)
    for table, journal, at in (
        (submissions, submissions.journal, submissions.submitted_at),
        (reviews, submissions.journal[reviews.submission], reviews.completed_at),
    ):
        proxied = np.abs(at - center[journal]) < days[journal] / 2
        table.ip[proxied] = proxy_ip[journal[proxied]]
    log.tag_look_alike("journal_proxy", np.flatnonzero(np.isin(submissions.ip, proxy_ip)))
