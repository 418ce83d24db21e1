"""Generate institutions, labs, accounts, IP addresses and devices. `*_RATE` constants are probabilities."""

import string
from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random

from .records import Institution, Lab, Person


@dataclass(frozen=True)
class CountryProfile:
    """How a country's honest researchers differ. No field is correlated with misconduct."""

    weight: int  # Percentage of all researchers.
    free_email_rate: float
    gateway_rate: float  # Fraction of institutions behind one IP address.
    carrier_nat_rate: float  # Fraction of people whose home IP address is shared with unrelated people.
    surnames: str = ""  # Set where a few surnames cover most people.


CHINA = "China"
COUNTRY_PROFILES = {
    CHINA: CountryProfile(
        24, 0.65, 0.7, 0.3, "Wang Li Zhang Liu Chen Yang Huang Zhao Wu Zhou Xu Sun Ma Zhu Hu Guo"
    ),
    "United States": CountryProfile(22, 0.12, 0.2, 0.02),
    "United Kingdom": CountryProfile(9, 0.1, 0.25, 0.02),
    "Germany": CountryProfile(8, 0.1, 0.2, 0.03),
    "Brazil": CountryProfile(8, 0.65, 0.5, 0.2),
    "India": CountryProfile(8, 0.7, 0.7, 0.4),
    "South Korea": CountryProfile(6, 0.4, 0.4, 0.1, "Kim Lee Park Choi Jung Kang Cho Yoon"),
    "Spain": CountryProfile(6, 0.25, 0.3, 0.05),
    "Iran": CountryProfile(5, 0.7, 0.8, 0.4),
    "Nigeria": CountryProfile(4, 0.85, 0.8, 0.6),
}
FREE_EMAIL_DOMAINS = ("gmail.com", "gmail.com", "gmail.com", "yahoo.com", "hotmail.com", "outlook.com")
CHINESE_FREE_EMAIL_DOMAINS = ("163.com", "163.com", "126.com", "qq.com", "qq.com")
NAME_SYLLABLES = "wei min jun hui yan ping hong lei jin xin yu hao na tao ying bo li hua feng yong".split()  # noqa: SIM905
INSTITUTION_FORMATS = (
    "University of {}",
    "{} University",
    "{} Institute of Technology",
    "{} General Hospital",
)

MIN_INSTITUTIONS_PER_COUNTRY = 3
SUBMISSIONS_PER_INSTITUTION = 4
INSTITUTION_SIZE_SKEW = 1.8  # Exponent on a uniform index: a few institutions are much larger than the rest.
CARRIER_IPS_PER_COUNTRY = 6
VPN_IP_COUNT = 8
COMMON_DEVICE_COUNT = 6  # Browser fingerprints that unrelated people share.

NUMBERED_EMAIL_RATE = 0.5  # A free email address ends in a number.
COMMON_DEVICE_RATE = 0.04
SECOND_DEVICE_RATE = 0.5
ORCID_RATE = 0.35
VPN_RATE = 0.03
NEW_ACCOUNT_RATE = 0.55  # Most accounts are created by a submission or a review invitation.
MEAN_ACCOUNT_AGE_DAYS = 350  # Of the other accounts.

RETURNING_LAB_RATE = 0.45  # Applies once a section has more than MIN_LAB_HISTORY entries.
MIN_LAB_HISTORY = 20
MAX_LAB_HISTORY = 400  # Only a section's latest entries can return.
MEMBER_COUNTS = (0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6)  # Authors from the lab besides its head; sampled uniformly.
RETURNING_MEMBER_RATE = 0.6
ACTIVE_MEMBER_COUNT = 8  # Only a lab's latest members can return.
SHARED_EQUIPMENT_RATE = 0.3  # A member shares the head's router and, in some sessions, computer.
PARTNER_LAB_RATE = 0.5
NEW_PARTNER_RATE = 0.3
DOMESTIC_PARTNER_RATE = 0.6
EXTERNAL_AUTHOR_RATE = 0.15


class Population:
    """Creates all accounts, honest or not, by the same rules."""

    def __init__(self, rng: Random, submission_count: int) -> None:
        self.rng = rng
        self._used_emails: set[str] = set()
        self._institutions: dict[str, list[Institution]] = {}
        for country, profile in COUNTRY_PROFILES.items():
            extra_count = profile.weight * submission_count // (100 * SUBMISSIONS_PER_INSTITUTION)
            self._institutions[country] = [
                self._create_institution(country) for _ in range(MIN_INSTITUTIONS_PER_COUNTRY + extra_count)
            ]
        self._carrier_ips_by_country = {
            country: [self.generate_ip_address() for _ in range(CARRIER_IPS_PER_COUNTRY)]
            for country in COUNTRY_PROFILES
        }
        self._lab_history: dict[str | None, list[Lab]] = defaultdict(list)
        self.vpn_ip_addresses = [self.generate_ip_address() for _ in range(VPN_IP_COUNT)]
        self.common_devices = [self._generate_device() for _ in range(COMMON_DEVICE_COUNT)]
        self.carrier_ip_addresses = set().union(*self._carrier_ips_by_country.values())

    def generate_word(self, syllable_count: int = 3) -> str:
        rng = self.rng
        syllables = (rng.choice("bcdfghklmnprstvz") + rng.choice("aeiou") for _ in range(syllable_count))
        return "".join(syllables) + rng.choice(["", "", "n", "r", "s", "l"])

    def generate_ip_address(self) -> str:
        """Return an IPv4 address outside the private and reserved ranges."""
        first_octet = self.rng.choice([*range(11, 100), *range(128, 169)])
        return ".".join(map(str, [first_octet, *(self.rng.randint(1, 254) for _ in range(3))]))

    def generate_email(self, name: str, domain: str) -> str:
        """Return an unused email address at `domain`."""
        given_name, surname = name.lower().split()
        local_part = self.rng.choice(
            [f"{given_name}.{surname}", f"{given_name[0]}{surname}", f"{surname}{given_name}"]
        )
        is_free = domain in FREE_EMAIL_DOMAINS + CHINESE_FREE_EMAIL_DOMAINS
        if domain == "qq.com":
            local_part = str(self.rng.randrange(10**8, 3 * 10**9))
        elif is_free and self.rng.random() < NUMBERED_EMAIL_RATE:
            local_part += str(self.rng.randint(1, 2020))
        while f"{local_part}@{domain}" in self._used_emails:
            local_part += self.rng.choice(string.digits)
        self._used_emails.add(f"{local_part}@{domain}")
        return f"{local_part}@{domain}"

    def generate_free_email(self, name: str, country: str) -> str:
        domains = CHINESE_FREE_EMAIL_DOMAINS if country == CHINA else FREE_EMAIL_DOMAINS
        return self.generate_email(name, self.rng.choice(domains))

    def generate_orcid(self) -> str:
        """Return an ORCID iD with a valid ISO 7064 check digit."""
        digits = f"00000002{self.rng.randrange(10**7):07d}"
        checksum = sum(int(digit) * 2 ** (15 - index) for index, digit in enumerate(digits))
        digits += "0123456789X"[(12 - checksum % 11) % 11]
        return "-".join(digits[start : start + 4] for start in range(0, 16, 4))

    def sample_institution(self, country: str | None = None) -> Institution:
        weights = [profile.weight for profile in COUNTRY_PROFILES.values()]
        institutions = self._institutions[country or self.rng.choices(list(COUNTRY_PROFILES), weights)[0]]
        return institutions[int(len(institutions) * self.rng.random() ** INSTITUTION_SIZE_SKEW)]

    def create_person(self, institution: Institution | None = None, name: str | None = None) -> Person:
        rng = self.rng
        institution = institution or self.sample_institution()
        profile = COUNTRY_PROFILES[institution.country]
        name = name or self._generate_name(profile)
        has_free_email = rng.random() < profile.free_email_rate
        carrier_ips = self._carrier_ips_by_country[institution.country]
        has_carrier_nat = rng.random() < profile.carrier_nat_rate
        home_ip = rng.choice(carrier_ips) if has_carrier_nat else self.generate_ip_address()
        work_ip = f"{institution.ip_prefix}.{1 if institution.has_gateway else rng.randint(2, 254)}"
        has_common_device = rng.random() < COMMON_DEVICE_RATE
        device = rng.choice(self.common_devices) if has_common_device else self._generate_device()
        if has_free_email:
            email = self.generate_free_email(name, institution.country)
        else:
            email = self.generate_email(name, institution.domain)
        orcid = self.generate_orcid() if rng.random() < ORCID_RATE else None
        if rng.random() < VPN_RATE:
            home_ip = rng.choice(self.vpn_ip_addresses)
        second_device = self._generate_device() if rng.random() < SECOND_DEVICE_RATE else device
        age_days = 0.0 if rng.random() < NEW_ACCOUNT_RATE else rng.expovariate(1 / MEAN_ACCOUNT_AGE_DAYS)
        return Person(
            name,
            email,
            institution,
            orcid,
            [work_ip, work_ip, home_ip],
            [device, device, second_device],
            age_days,
        )

    def create_second_account(self, person: Person, *, new_institution: bool) -> Person:
        """Return a new account with the name, ORCID iD and devices of `person`."""
        account = self.create_person(None if new_institution else person.institution, person.name)
        return replace(account, orcid=person.orcid, devices=person.devices, account_age_days=0.0)

    def create_lab(self, country: str | None = None) -> Lab:
        return Lab(self.create_person(self.sample_institution(country)))

    def sample_lab(self, section: str | None) -> Lab:
        """Return a new lab, or a recent one of `section`, weighted by how often it was recorded."""
        recent_labs = self._lab_history[section][-MAX_LAB_HISTORY:]
        if len(recent_labs) > MIN_LAB_HISTORY and self.rng.random() < RETURNING_LAB_RATE:
            return self.rng.choice(recent_labs)
        return self.create_lab()

    def record_lab(self, lab: Lab, section: str | None) -> None:
        self._lab_history[section].append(lab)

    def sample_authors(self, lab: Lab) -> list[Person]:
        """Return lab members, optionally a partner lab's and an external author, and the lab's head."""
        rng = self.rng
        authors = [self._sample_member(lab) for _ in range(rng.choice(MEMBER_COUNTS))]
        if rng.random() < PARTNER_LAB_RATE:
            if not lab.partners or rng.random() < NEW_PARTNER_RATE:
                country = lab.head.institution.country if rng.random() < DOMESTIC_PARTNER_RATE else None
                lab.partners.append(self.create_lab(country))
            partner = rng.choice(lab.partners)
            authors += [*(self._sample_member(partner) for _ in range(rng.randint(0, 2))), partner.head]
        if authors and rng.random() < EXTERNAL_AUTHOR_RATE:
            authors.append(self.create_person())
        return list(dict.fromkeys([*authors, lab.head]))

    def sample_submitter(self, authors: list[Person]) -> Person:
        """Return the first author or, half as often, the last."""
        return self.rng.choice([authors[0], authors[0], authors[-1]])

    def _sample_member(self, lab: Lab) -> Person:
        if len(lab.members) > 1 and self.rng.random() < RETURNING_MEMBER_RATE:
            return self.rng.choice(lab.members[-ACTIVE_MEMBER_COUNT:])
        member = self.create_person(lab.head.institution)
        if self.rng.random() < SHARED_EQUIPMENT_RATE:
            member.ip_addresses[0] = lab.head.ip_addresses[0]
            member.devices[-1] = lab.head.devices[0]
        lab.members.append(member)
        return member

    def _generate_device(self) -> str:
        return f"{self.rng.getrandbits(48):012x}"

    def _generate_name(self, profile: CountryProfile) -> str:
        if profile.surnames:
            given_name = "".join(self.rng.sample(NAME_SYLLABLES, self.rng.choice([1, 2, 2])))
            return f"{given_name.title()} {self.rng.choice(profile.surnames.split())}"
        return f"{self.generate_word(syllable_count=2).title()} {self.generate_word().title()}"

    def _create_institution(self, country: str) -> Institution:
        city = self.generate_word(syllable_count=4)
        return Institution(
            name=self.rng.choice(INSTITUTION_FORMATS).format(city.title()),
            country=country,
            domain=f"{city}.{self.rng.choice(['edu', 'edu', 'org', 'net'])}",
            ip_prefix=self.generate_ip_address().rpartition(".")[0],
            has_gateway=self.rng.random() < COUNTRY_PROFILES[country].gateway_rate,
        )
