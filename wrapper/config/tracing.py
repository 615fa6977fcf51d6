"""Refuses a CCW_TRACES that could never work, before claude starts and without loading the SDK."""

import importlib.util
from collections.abc import Mapping

from wrapper.base.errors import SettingError
from wrapper.config.settings import http_url


def check_tracing(environ: Mapping[str, str]) -> None:
    try:
        installed = importlib.util.find_spec("opentelemetry.exporter.otlp.proto.http")
    except ImportError:
        installed = None
    if not installed:
        raise SettingError("CCW_TRACES needs the otel extra: install ccw as claude-code-wrapper[otel]")
    if _otlp(environ, "PROTOCOL")[1].lower() == "grpc":
        raise SettingError(
            "CCW_TRACES uses HTTP, not gRPC: set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, "
            "and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT to a URL such as http://collector:4318/v1/traces"
        )
    name, endpoint = _otlp(environ, "ENDPOINT")
    try:
        if endpoint:
            http_url(endpoint)
    except ValueError as error:
        raise SettingError(f"{name} {error}") from None


def _otlp(environ: Mapping[str, str], option: str) -> tuple[str, str]:
    """The variable that holds, and its value."""
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{option}", f"OTEL_EXPORTER_OTLP_{option}")
    return next(((name, environ[name]) for name in names if environ.get(name)), ("", ""))
