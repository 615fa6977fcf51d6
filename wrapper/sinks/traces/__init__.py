"""Turns the journal into OpenTelemetry traces. Nothing here is imported unless CCW_TRACES is set."""
