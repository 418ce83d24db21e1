"""The choice of roles whose signals contribute to a score."""

from enum import StrEnum


class Roles(StrEnum):
    AUTHOR = "author"
    REVIEWER = "reviewer"
    COMBINED = "combined"

    def contains_role(self, role: str) -> bool:
        return self in (Roles.COMBINED, role)
