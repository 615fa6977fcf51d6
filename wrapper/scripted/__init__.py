"""The scripted model, for running the real claude with no key and no network."""
