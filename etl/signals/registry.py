"""The registry of signals, and the decorator that adds one to it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from db.errors import ConfigurationError
from etl.signals.definition import Dependency, Detector, Kind, LocalizedText, Signal, Statistic, Text


class SignalRegistry(Mapping[str, Signal]):
    """Signals by name, in order of registration."""

    def __init__(self) -> None:
        self._signals: dict[str, Signal] = {}

    def __getitem__(self, name: str) -> Signal:
        return self._signals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._signals)

    def __len__(self) -> int:
        return len(self._signals)

    def add_signal(self, signal: Signal) -> None:
        """Add ``signal``. It replaces a custom signal of the same name, but never a built-in one."""
        if signal.name in self and not self[signal.name].is_custom:
            raise ConfigurationError(
                f"A built-in signal is already named {signal.name}. Choose another name."
            )
        self._signals[signal.name] = signal

    def remove_signal(self, name: str) -> None:
        del self._signals[name]

    def resolve_dependencies(self, dependencies: Iterable[Dependency]) -> list[Signal]:
        """Return the signals that ``dependencies``, such as a signal's ``depends_on``, name or select."""
        signals = []
        for dependency in dependencies:
            if isinstance(dependency, str):
                signals.append(self[dependency])
            else:
                signals.extend(filter(dependency.match_signal, self.values()))
        return signals


SIGNALS = SignalRegistry()


def register_signal(
    *,
    name: str,
    statistic: Statistic,
    kind: Kind,
    required_columns: Sequence[str],
    title: Text,
    sentence: Text,
    innocent: Text,
    depends_on: Sequence[Dependency] = (),
    reads_text: bool = False,
    is_custom: bool = False,
    variants: Mapping[str, Text] | None = None,
    is_always_reported: bool = False,
    superseded_by: Sequence[str] = (),
) -> Callable[[Detector], Signal]:
    """Return a decorator that turns a detector function into a ``Signal`` and adds it to ``SIGNALS``."""

    def register_detector(detector: Detector) -> Signal:
        signal = Signal(
            name=name,
            statistic=statistic,
            kind=kind,
            required_columns=tuple(required_columns),
            title=_localize_text(title),
            sentence=_localize_text(sentence),
            innocent=_localize_text(innocent),
            detector=detector,
            depends_on=tuple(depends_on),
            reads_text=reads_text,
            is_custom=is_custom,
            variants={column: _localize_text(text) for column, text in (variants or {}).items()},
            is_always_reported=is_always_reported,
            superseded_by=tuple(superseded_by),
        )
        SIGNALS.add_signal(signal)
        return signal

    return register_detector


def _localize_text(text: Text) -> LocalizedText:
    return LocalizedText(text, text) if isinstance(text, str) else LocalizedText(*text)
