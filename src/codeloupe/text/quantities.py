"""Numbers as people read them."""

_AGES = ((86400, "day"), (3600, "hour"), (60, "minute"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size_bytes: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return f"{size_bytes:.0f} B"


def age_text(age_s: float) -> str:
    return next((f"{counted(int(age_s // unit), name)} ago" for unit, name in _AGES if age_s >= unit), "just now")
