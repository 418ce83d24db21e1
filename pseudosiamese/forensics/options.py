"""User options for the methods that use an encoder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EncoderOptions:
    encoder: str | None = None  # Hugging Face name or directory. By default, chosen by the texts' language.
    frozen: bool = False  # Train the head only.
    search: bool = False  # Let Optuna choose activation, learning rate, batch size and dropout.
