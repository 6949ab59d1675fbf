"""The exception for invalid input, which the command line prints without a traceback, and checks that raise it."""

from collections.abc import Collection


class SemshiftError(ValueError):
    """Invalid input or settings. The message names the file or option, the cause and the remedy."""


class DivergenceError(SemshiftError):
    """Training produced a value that is not finite."""


def require(condition: object, message: str) -> None:
    """Raise `SemshiftError(message)` if `condition` is false."""
    if not condition:
        raise SemshiftError(message)


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Raise `SemshiftError` if `value`, the value of `option`, is not in `choices`."""
    require(value in choices, f"{option}={value} is not one of: {', '.join(choices)}.")


def require_at_least(minimum: float, group: str, settings: object, *names: str) -> None:
    """Raise `SemshiftError` if an option is set to a value below `minimum`.

    Args:
        minimum: The smallest valid value.
        group: The options' prefix in the error message. Empty for top-level options.
        settings: The object that has the options as attributes.
        *names: The options to check. The value None is always valid.
    """
    for name in names:
        value = getattr(settings, name)
        require(value is None or value >= minimum, f"{group}.{name}={value} must be at least {minimum}.".lstrip("."))
