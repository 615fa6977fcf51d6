"""Spreads tasks over many agents from one Temporal task queue. docs/ci.md explains it.

python temporal_tasks.py work http://agents-0.agents:8080    # one worker for each agent
python temporal_tasks.py ask task-12 "Fix the failing test"
"""

import asyncio
import contextlib
import os
import sys
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from wrapper.client import connect

QUEUE = "agents"
MAX_TURNS = 5
STOPPED_ON_PURPOSE = ("interrupted", "cancelled", "budget")


@workflow.defn
class Task:
    @workflow.run
    async def run(self, prompt: str) -> str:
        # Only a turn that is known to have failed is followed by a new one, under a new key.
        for number in range(MAX_TURNS):
            turn = await workflow.execute_activity(
                "run_turn",
                args=[prompt, f"{workflow.info().run_id}-{number}"],
                start_to_close_timeout=timedelta(hours=12),
                heartbeat_timeout=timedelta(seconds=15),
                retry_policy=RetryPolicy(
                    maximum_interval=timedelta(seconds=10), non_retryable_error_types=["BadRequest"]
                ),
            )
            if turn["state"] == "complete":
                return turn["answer"]
            if turn["reason"] in STOPPED_ON_PURPOSE:
                break
        raise ApplicationError(f"turn {number + 1} failed as {turn['reason']}, and was the last")


async def work(temporal: Client, own_url: str) -> None:
    @activity.defn
    async def run_turn(prompt: str, key: str) -> dict[str, str]:
        info = activity.info()
        # When a worker dies, another goes back to the same agent. There the key joins the same turn.
        url = info.heartbeat_details[0] if info.heartbeat_details else own_url
        async with connect(url) as agent:
            # Unlike `activity.heartbeat`, this returns only once Temporal has stored the choice.
            await temporal.get_async_activity_handle(task_token=info.task_token).heartbeat(url)
            beating = asyncio.create_task(beat(url))
            try:
                labels = {"task": info.workflow_id}
                turn = await agent.run(prompt, key=key, fresh=True, on_approval="deny", metadata=labels)
            finally:
                beating.cancel()
        return {"state": turn.state, "reason": turn.stop_reason, "answer": turn.final_text}

    async def beat(url: str) -> None:
        while True:
            activity.heartbeat(url)
            await asyncio.sleep(1)

    # With one task at a time, a worker takes the next only when its agent is free.
    await Worker(
        temporal, task_queue=QUEUE, workflows=[Task], activities=[run_turn], max_concurrent_activities=1
    ).run()


async def ask(temporal: Client, name: str, prompt: str) -> None:
    # Asking again joins the task, or gets its answer. Only one that has failed is run again.
    with contextlib.suppress(WorkflowAlreadyStartedError):
        reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
        await temporal.start_workflow(Task.run, prompt, id=name, task_queue=QUEUE, id_reuse_policy=reuse)
    try:
        print(await temporal.get_workflow_handle(name).result())
    except WorkflowFailureError as error:
        sys.exit(f"{name}: {error.cause.__cause__ or error.cause}")


async def main() -> None:
    address = os.environ.get("TEMPORAL_ADDRESS", "localhost:7233")
    match sys.argv[1:]:
        case ["work", url]:
            await work(await Client.connect(address), url)
        case ["ask", name, prompt]:
            await ask(await Client.connect(address), name, prompt)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    asyncio.run(main())
