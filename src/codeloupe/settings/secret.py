"""A token or password, which shows itself only when it is asked to."""

import os
from dataclasses import dataclass, field
from typing import Literal

from codeloupe.errors import UsageError
from codeloupe.text.decoding import decode


@dataclass(frozen=True)
class Secret:
    """A file or variable is read only by `reveal`, so a command that has no use for a secret needs no right to it."""

    given: str = field(repr=False)
    kept_in: Literal["", "file", "env"] = ""
    """Whether `given` is the secret itself, the path of a file, or the name of an environment variable."""
    key: str = "a secret"
    """Where it stands in the settings, for messages."""

    def reveal(self) -> str:
        if not (secret := self._read()):
            raise UsageError(f"{self.key} is empty, or names a file or variable that is empty or not set")
        return secret

    def _read(self) -> str:
        if self.kept_in == "env":
            return os.environ.get(self.given, "").strip()
        if self.kept_in == "file":
            try:
                with open(self.given, "rb") as file:
                    return decode(file.read()).text.decode().strip()
            except OSError as error:  # The path is not shown: it may be a secret under the wrong key.
                raise UsageError(f"{self.key} names a file that cannot be read: {error.strerror}") from None
        return self.given
