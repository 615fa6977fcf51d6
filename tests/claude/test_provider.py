import pytest

from wrapper.claude.provider import provider_name
from wrapper.claude.settings import ClaudeSettings


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({}, "anthropic"),
        ({"CLAUDE_CODE_USE_BEDROCK": "0"}, "anthropic"),
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, "aws.bedrock"),
        ({"CLAUDE_CODE_USE_VERTEX": "true"}, "gcp.vertex_ai"),
        ({"CLAUDE_CODE_USE_FOUNDRY": "1"}, "azure.ai.inference"),
    ],
)
def test_a_variable_or_a_settings_file_chooses_the_provider(tmp_path, variables, name):
    home = {"HOME": str(tmp_path)}
    assert provider_name(ClaudeSettings(home | variables, tmp_path, {})) == name
    assert provider_name(ClaudeSettings(home, tmp_path, {"env": variables})) == name
