"""What changed, and how does it reach the engine safely?"""
