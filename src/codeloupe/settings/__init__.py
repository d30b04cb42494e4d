"""What does the optional settings file say? `model` is the file's shape, key for key, and `reading` checks it."""

from codeloupe.settings.model import (
    MOST_PROCESSES,
    Access,
    Cluster,
    Group,
    Limits,
    ProjectSettings,
    Server,
    Settings,
    Token,
)
from codeloupe.settings.reading import read_settings
from codeloupe.settings.secret import Secret

__all__ = [
    "MOST_PROCESSES",
    "Access",
    "Cluster",
    "Group",
    "Limits",
    "ProjectSettings",
    "Secret",
    "Server",
    "Settings",
    "Token",
    "read_settings",
]
