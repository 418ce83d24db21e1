"""Messages of a load report, which exist in English and Chinese."""

from typing import Self


class Message(str):
    """An English message that also carries its Chinese text. To other code it is an ordinary string."""

    chinese: str

    def __new__(cls, english: str, chinese: str = "") -> Self:
        message = super().__new__(cls, english)
        message.chinese = chinese or english
        return message


def localize_message(text: str, language: str) -> str:
    """Return ``text`` in ``language``. A plain string has only its English."""
    return text.chinese if language == "zh" and isinstance(text, Message) else text


def get_chinese(text: str) -> str:
    return localize_message(text, "zh")
