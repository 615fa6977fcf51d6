"""A program on the Agent SDK. It sends each line of stdin, and prints when the first word came."""

import sys
import time

import anyio
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, StreamEvent


async def main():
    options = ClaudeAgentOptions(
        include_partial_messages=True, system_prompt={"type": "preset", "preset": "claude_code"}
    )
    async with ClaudeSDKClient(options) as client:
        print("ready", flush=True)
        while prompt := await anyio.to_thread.run_sync(sys.stdin.readline):
            await client.query(prompt.strip())
            times = [
                time.time()
                async for message in client.receive_response()
                if isinstance(message, StreamEvent) and message.event["type"] == "content_block_delta"
            ]
            print(times[0], flush=True)


anyio.run(main)
