"""Files and folders: `/xref`, `/raw` and `/download`."""

from codeloupe.web.browsing.routes import router

__all__ = ["router"]
