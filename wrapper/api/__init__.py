"""The HTTP surface: the API, its authentication, the event stream, callbacks and the hook listener."""
