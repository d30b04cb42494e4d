"""Version-control systems, each behind the `History` protocol."""
