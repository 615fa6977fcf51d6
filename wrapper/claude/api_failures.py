"""Says whether the login, the gateway or the model is at fault, from the words of claude's API error."""

import re

# The first that fits is the cause.
_CAUSES = (
    (r"^not logged in", "claude has no login or key; run `claude auth login`, or set your gateway's key"),
    (r"credit balance|usage limit|hit your .*limit", "your account has no credit or allowance left"),
    (r"selected model|invalid model", "{destination} does not offer that model; set ANTHROPIC_MODEL"),
    (r"error: 5\d\d\b|overloaded", "{destination} failed, or cannot reach its model"),
    (r"\(429\)|error: 429\b", "{destination} is limiting your requests"),
    (r"error: 40[13]\b|/login|api key|authenticat", "{destination} refused your login or key"),
    (r"no connected db", "{destination} refused your login or key"),  # LiteLLM's words for an unknown key
    (r"credentials|apiKeyHelper", "claude could not get your credentials"),
    (r"prompt is too long|context (size|window|length)", "the model's context is too small"),
    (r"output token maximum", "the model did not stop writing"),
    (r"error: 4\d\d\b", "{destination} refused claude's request"),
    (r"malformed response", "{destination} does not answer as the Messages API does"),
    (r"invalid url", "the gateway's address is not a URL; check ANTHROPIC_BASE_URL"),
    (r"certificate|\bssl\b", "the certificate of {destination} is not trusted; set NODE_EXTRA_CA_CERTS"),
    (r"connect|timed out|ENOTFOUND|can't reach", "{destination} cannot be reached"),
)


def cause(error: str, destination: str) -> str:
    found = (words for pattern, words in _CAUSES if re.search(pattern, error, re.IGNORECASE))
    return next(found, "the request to {destination} failed").format(destination=destination)
