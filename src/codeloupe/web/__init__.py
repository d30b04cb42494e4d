"""Pages and HTTP APIs. Translation only: routes read through `site.service_of`, and link through `urls.Urls`."""
