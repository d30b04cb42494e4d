"""From the file's bytes to checked `Settings`."""

import os
import tomllib

from codeloupe.errors import UsageError
from codeloupe.settings.model import Settings
from codeloupe.settings.tables import table
from codeloupe.settings.values import Spot
from codeloupe.text.decoding import decode


def read_settings(path: "str | os.PathLike[str] | None" = None) -> Settings:
    """The file at `path`, else at `$CODELOUPE_SETTINGS`. With neither, the defaults."""
    path = os.path.expanduser(path or os.environ.get("CODELOUPE_SETTINGS", ""))
    if not path:
        return Settings()
    try:
        with open(path, "rb") as file:
            document = tomllib.loads(decode(file.read()).text.decode())
        settings: Settings = table(Settings)(document, Spot("", os.path.dirname(os.path.abspath(path))))
        _check_together(settings)
    except OSError as error:
        raise UsageError(f"cannot read the settings in {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Text needs straight quotes, and 'single' ones if it holds a backslash. Spaces must be plain ones."
        raise UsageError(f"{path} is not valid TOML: {error}", hint=hint) from None
    except UsageError as error:
        raise UsageError(f"{path}: {error.message}", hint=error.hint) from None
    return settings


def _check_together(settings: Settings) -> None:
    access = settings.access
    if access.user_header and not access.trusted_proxies:
        raise UsageError(
            "access.user_header needs access.trusted_proxies", hint="List the addresses that may set the header."
        )
    if not (access.admits_anonymous or access.tokens or access.user_header):
        raise UsageError("access.anonymous is false, and there is no token or user_header to get in with")
    for name, project in settings.projects.items():
        if project.public and project.allow is not None:
            raise UsageError(f"projects.{name} is public and has an allow list", hint="Keep one.")
    if settings.cluster.password and not settings.cluster.username:
        raise UsageError("cluster.password needs cluster.username")
