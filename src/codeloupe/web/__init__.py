"""Pages and HTTP APIs. Translation only: routes read through `site.reader_of`, and link through `urls.Urls`."""
