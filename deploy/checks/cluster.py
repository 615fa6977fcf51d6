"""`make check-cluster`: the chart with no volumes on a real kubelet, with its sessions in an S3 server."""

import collections
import contextlib
import json
import os
import queue
import random
import secrets
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import yaml

from deploy.checks.control_plane import Tools, control_plane
from deploy.checks.node import ADDRESS, node
from tests.support.agent import TOKEN, TOOLS_ALLOWED, until
from tests.support.commands import make_repository
from wrapper.claude import probes
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.scratch import MADE_UP_KEY
from wrapper.scripted.script import call, script

DEPLOY = Path(__file__).parents[1]
TASKS = int(os.environ.get("TASKS", 50))
SEED = int(os.environ.get("SEED", 1))
PODS = ["agents-0", "agents-1", "agents-2"]
POD_SECONDS = 400  # A container that keeps being killed waits up to five minutes for its next start.
MODEL_PORT, STORE_PORT, GIT_PORT = 9001, 9002, 9003
STORE_LOGIN = {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-" + secrets.token_hex(8)}
SETUP = f"test -d .git || git clone --quiet git://{ADDRESS}:{GIT_PORT}/project ."


class Cluster:
    def __init__(self, tools, model):
        self.tools = tools
        self.model = model
        self._line_to_store = contextlib.ExitStack()

    def connect_store(self):
        self._line_to_store.enter_context(forwarded(self.tools, STORE_PORT, 8333))

    def cut_store_off(self):
        self._line_to_store.close()

    def pod(self, name):
        found = self.tools.attempt("kubectl get pod -o json", name)
        return json.loads(found.stdout) if found.returncode == 0 else {"status": {}}

    def spec_like(self, name):
        self.ask(name, "GET", "/readyz")
        return self.pod(name)["spec"] | {"restartPolicy": "Never", "hostname": ""}

    def start_pod(self, name, spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        self.tools.run("kubectl apply -f -", input=json.dumps(pod))

    def ask(self, pod, method, path, **options):
        """Repeats the call until the pod, or the one that takes its place, answers it."""

        def answer():
            address = self.pod(pod)["status"].get("podIP")
            headers = {"Authorization": f"Bearer {TOKEN}", **options.get("headers", {})}
            with contextlib.suppress(httpx.TransportError):
                if address:
                    url = f"http://{address}:8080{path}"
                    more = options | {"headers": headers, "timeout": 8, "trust_env": False}
                    response = httpx.request(method, url, **more)
                    return response if response.status_code != 503 else None
            time.sleep(0.5)  # Each try starts a kubectl.
            return None

        return until(answer, f"{pod} to answer {path}", POD_SECONDS)

    def submit(self, pod, key, text, wait=0):
        message = {"text": text, "queue": True}
        response = self.ask(
            pod, "POST", f"/v1/messages?wait={wait}", json=message, headers={"Idempotency-Key": key}
        )
        assert response.status_code == 202, response.text
        return response.json()

    def run(self, pod, key, text):
        """Returns the turn as it was first seen to have ended."""
        turn = self.submit(pod, key, text)
        while turn["state"] not in ("complete", "failed"):
            again = self.submit(pod, key, text, wait=5)
            assert again["turnId"] == turn["turnId"], f"{key} has a second turn"
            turn = again
        return turn

    def kill_processes(self, pod):
        self.tools.attempt("kubectl exec -c ccw", pod, "--", "sh", "-c", "kill -KILL -1")

    def lose_node(self, pod):
        self.kill_processes(pod)
        self.tools.attempt("kubectl delete pod --force --grace-period=0", pod)

    def evict(self, pod):
        self.tools.attempt("kubectl delete pod --wait=false", pod)

    def log(self, pod):
        return self.tools.attempt("kubectl logs -c ccw", pod).stdout

    def times_started(self, name):
        """How often the model has been asked for the first step of this task."""
        return sum(f"echo {name} >" in str(sent.reply) for sent in list(self.model.sent))


@contextlib.contextmanager
def forwarded(tools, port, loopback_port):
    """Lets the pods reach a server on loopback. At its end, open connections are cut too."""
    listen = f"TCP-LISTEN:{port},bind={ADDRESS},fork,reuseaddr,nodelay"
    forward = f"socat {listen} TCP:127.0.0.1:{loopback_port},nodelay"
    with tools.serving(f"unshare --pid --fork --kill-child {forward}"):
        yield


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def cluster(cache, own_network, tmp_path_factory):
    tools = Tools(cache, tmp_path_factory.mktemp("cluster"))
    make_repository(tools.home / "project")
    (tools.home / "store").mkdir()
    store = "weed server -dir=store -ip=127.0.0.1 -s3 -master.telemetry=false -master.volumeSizeLimitMB=256"
    git = f"git daemon --export-all --base-path={tools.home} --listen={ADDRESS} --port={GIT_PORT}"
    with (
        ScriptedModel() as model,
        tools.serving(store, **STORE_LOGIN),
        control_plane(tools),
        node(tools, cache),
        tools.serving(f"unshare --pid --fork --kill-child {git}"),
        forwarded(tools, MODEL_PORT, model.server_port),
    ):
        until(lambda: is_listening(8333), "the S3 server")
        tools.run("weed shell -master=127.0.0.1:9333", input="s3.bucket.create -name agents")
        model.sent = collections.deque()  # with no bound, so that none is forgotten
        running = Cluster(tools, model)
        running.connect_store()
        install(tools)
        yield running
        running.cut_store_off()


def install(tools):
    variables = probes.model_variables(f"http://{ADDRESS}:{MODEL_PORT}", MADE_UP_KEY) | STORE_LOGIN
    variables |= {"AWS_ENDPOINT_URL": f"http://{ADDRESS}:{STORE_PORT}", "AWS_ALLOW_HTTP": "true"}
    for name, values in (("claude", variables), ("ccw", {"token": TOKEN, "key": secrets.token_hex()})):
        literals = (f"--from-literal={key}={value}" for key, value in values.items())
        tools.run("kubectl create secret generic", name, *literals)
    values = {
        "replicas": len(PODS),
        "secrets": {"env": "claude", "apiToken": {"name": "ccw"}, "backupKey": {"name": "ccw"}},
        "claudeArgs": TOOLS_ALLOWED,
        "setup": SETUP,
        "backupUrl": "s3://agents/backups",
        "volumes": {name: {"persistent": False} for name in ("workspace", "home", "state")},
        "resources": {"limits": {"memory": "768Mi"}},
    }
    tools.run("helm install agents --values -", DEPLOY / "chart", input=json.dumps(values))


def task(name, seconds=0):
    return f"Task {name}. " + script(
        call("Bash", command=f"sleep {seconds}; echo {name} > {name}.txt"), {"text": "Done."}
    )


def test_each_task_has_one_result_and_its_patch_whatever_happens_to_its_pod(cluster):
    waiting = queue.SimpleQueue()
    for number in range(TASKS):
        waiting.put(number)
    told = []
    faults = collections.Counter()

    def work(pod):
        chance = random.Random(f"{SEED} {pod}")
        with contextlib.suppress(queue.Empty):
            while True:
                number = waiting.get_nowait()
                for attempt in range(10):
                    name = f"task-{number}-try-{attempt}"
                    fault = chance.choice([cluster.kill_processes, cluster.lose_node, cluster.evict])
                    timer = threading.Timer(chance.uniform(0, 2.5), fault, [pod])
                    if chance.random() < 0.35:
                        faults[fault.__name__] += 1
                        timer.start()
                    turn = cluster.run(pod, name, task(name, chance.choice([0, 0.5, 1.5])))
                    told.append((pod, name, turn))
                    if timer.ident:
                        timer.join()
                    if turn["state"] == "complete":
                        break

    with ThreadPoolExecutor(len(PODS)) as pool:
        list(pool.map(work, PODS))
    for pod in PODS:  # All that follows must come from the backup.
        cluster.lose_node(pod)

    endings = collections.Counter(turn["stopReason"] for _, _, turn in told)
    print(f"\n{TASKS} tasks, with the faults {dict(faults)} and the endings {dict(endings)}")
    assert endings["end_turn"] == TASKS
    assert set(endings) <= {"end_turn", "crashed", "shutdown", "not_delivered"}
    for pod, name, turn in told:
        assert cluster.submit(pod, name, "The key alone decides.") == turn
        assert cluster.times_started(name) <= (turn["stopReason"] != "not_delivered")
        if turn["state"] == "complete":
            patch = cluster.ask(pod, "GET", f"/v1/patch?turn={turn['turnId']}").text
            assert patch.count("diff --git") == 1 and f"+{name}\n" in patch
    for pod in PODS:
        files = cluster.tools.run("kubectl exec -c ccw", pod, "--", "ls").split()
        done = {f"{name}.txt" for on, name, turn in told if on == pod and turn["state"] == "complete"}
        assert done <= set(files)


def test_while_the_store_is_cut_off_a_turn_goes_on_and_the_next_waits(cluster):
    pod = PODS[0]
    running = cluster.submit(pod, "before-the-cut", task("before-the-cut", 3))
    until(lambda: cluster.times_started("before-the-cut"), "the turn to begin", POD_SECONDS)
    cluster.cut_store_off()
    try:
        waiting = cluster.submit(pod, "during-the-cut", task("during-the-cut"))
        until(
            lambda: cluster.ask(pod, "GET", "/v1/session").json()["activity"] == "backup_down", "the activity"
        )
        assert "\nccw_backup_failing 1" in cluster.ask(pod, "GET", "/metrics").text
        assert cluster.tools.run("kubectl exec -c ccw", pod, "--", "cat", "before-the-cut.txt")
        turns = [
            cluster.ask(pod, "GET", f"/v1/messages/{turn['turnId']}").json() for turn in (running, waiting)
        ]
        assert [turn["state"] for turn in turns] == ["running", "queued"]
    finally:
        cluster.connect_store()
    assert [cluster.run(pod, key, "Again.")["state"] for key in ("before-the-cut", "during-the-cut")] == [
        "complete"
    ] * 2


def test_a_command_that_uses_up_the_memory_is_killed_and_named(cluster):
    spec = cluster.spec_like(PODS[1])
    # Only in a Guaranteed pod does the kubelet leave room for a preference among small processes.
    for container in (*spec["initContainers"], *spec["containers"]):
        container["resources"] = {"limits": {"cpu": "1", "memory": "512Mi"}}
    cluster.start_pod("hungry", spec)
    hog = "python3 -c 'import time; kept = b\"x\" * 30_000_000; time.sleep(5)'"
    turn = cluster.run(
        "hungry", "memory", script(call("Bash", command=f"for n in $(seq 24); do {hog} & done; wait"))
    )
    assert turn["state"] == "complete"
    assert "out of memory" in cluster.log("hungry")
    cluster.tools.run("kubectl delete pod hungry")


def test_tmp_has_its_sticky_bit(cluster):
    cluster.ask(PODS[1], "GET", "/readyz")
    cluster.tools.run("kubectl exec -c ccw", PODS[1], "--", "test", "-k", "/tmp")


def test_of_two_pods_with_one_name_the_newer_wins(cluster):
    older = PODS[2]
    before = cluster.run(older, "before-the-twin", task("before-the-twin"))
    spec = cluster.spec_like(older)
    for variable in spec["containers"][0]["env"]:
        if variable["name"] == "CCW_BACKUP_URL":
            variable["value"] = variable["value"].replace("$(POD_NAME)", older)
    restarts = cluster.pod(older)["status"]["containerStatuses"][0]["restartCount"]
    cluster.start_pod("twin", spec)
    assert cluster.run("twin", "before-the-twin", "Again.") == before
    assert cluster.run("twin", "on-the-twin", task("on-the-twin"))["state"] == "complete"

    def older_has_exited():
        [status] = cluster.pod(older)["status"]["containerStatuses"]
        state = status["lastState"] if status["restartCount"] > restarts else status["state"]
        return state.get("terminated")

    ended = until(older_has_exited, "the older pod to exit", POD_SECONDS)
    assert ended["exitCode"] == 1 and "another ccw has taken over" in ended["message"]
    cluster.tools.run("kubectl delete pod twin")


def test_a_job_survives_its_eviction(cluster):
    job = yaml.safe_load((DEPLOY / "job.yaml").read_text())
    job["spec"]["backoffLimit"] = 3
    [container] = job["spec"]["template"]["spec"]["containers"]
    work = "test -e begun.txt || { echo begun > begun.txt; sleep 600; }; echo finished > finished.txt"
    prompt = script(call("Bash", command=work), {"text": "Done."})
    container["args"] = [
        "--name=job",
        "--once",
        f"--prompt={prompt}",
        "--patch=/dev/termination-log",
        "--",
        *TOOLS_ALLOWED,
    ]
    container["env"] += [
        {"name": "CCW_SETUP", "value": SETUP},
        {"name": "CCW_BACKUP_URL", "value": "s3://agents/jobs"},
        {"name": "CCW_BACKUP_KEY", "valueFrom": {"secretKeyRef": {"name": "ccw", "key": "key"}}},
    ]
    tools = cluster.tools
    tools.run("kubectl apply -f -", input=json.dumps(job))
    [first] = (pod["metadata"]["name"] for pod in tools.pods("job-name=ccw-once", 1))
    has_begun = ("kubectl exec -c ccw", first, "--", "test", "-e", "begun.txt")
    until(lambda: tools.attempt(*has_begun).returncode == 0, "the task to begin", POD_SECONDS)
    tools.run("kubectl delete pod", first)

    tools.run(f"kubectl wait job/ccw-once --for=condition=Complete --timeout={POD_SECONDS}s")
    [second] = tools.pods("job-name=ccw-once", 1)
    patch = second["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
    assert "+begun" in patch and "+finished" in patch
    assert "refuses everyone" not in cluster.log(second["metadata"]["name"])
