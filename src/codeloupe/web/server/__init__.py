"""Runs the application on uvicorn, in several processes, since one Python process uses one core."""
