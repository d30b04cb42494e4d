"""What happens to every request before a route sees it, and to every response after. `web/app.py` gives the order."""
