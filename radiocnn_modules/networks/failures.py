"""Turn whatever a damaged model file provokes into one clear error."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from radiocnn_modules.errors import InputError


@contextmanager
def explained(subject: str, remedy: str) -> Iterator[None]:
    """Raise ``InputError("subject: cause. remedy")`` for any failure in the block."""
    try:
        yield
    except InputError:
        raise
    # zipfile, h5py, NumPy and ONNX Runtime share no narrower base class.
    except Exception as error:
        raise InputError(f"{subject}: {_cause(error).rstrip('.')}. {remedy}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field, message = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        return f"{field}: {message}" if field else message
    if isinstance(error, KeyError):
        return f"an entry is missing ({error})"
    return str(error)
