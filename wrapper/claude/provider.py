"""Which company's API claude sends its requests to."""

from wrapper.claude.launch.blockers import is_on
from wrapper.claude.settings import ClaudeSettings

# The names are those of OpenTelemetry's `gen_ai.provider.name`.
_SWITCHES = {
    "CLAUDE_CODE_USE_BEDROCK": "aws.bedrock",
    "CLAUDE_CODE_USE_FOUNDRY": "azure.ai.inference",
    "CLAUDE_CODE_USE_MANTLE": "aws.bedrock",
    "CLAUDE_CODE_USE_VERTEX": "gcp.vertex_ai",
}


def provider_name(settings: ClaudeSettings) -> str:
    for switch, name in _SWITCHES.items():
        _, value = settings.variable(switch)
        if is_on(value):
            return name
    return "anthropic"
