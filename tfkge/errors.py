"""The error for what a user can put right."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the cause."""


def require(condition: object, argument: str, expected: str, received: object) -> None:
    """Raises an `InputError` about an argument unless `condition` holds."""
    if not condition:
        raise InputError(f"`{argument}` must be {expected}. Received: {received!r}")


class DivergedError(InputError):
    """A score or a loss is not finite."""
