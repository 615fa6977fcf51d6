import contextlib
import json
import os
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.agent import CCW, PATIENCE, TOKEN, until
from tests.support.fleet import pod, program, serving
from tests.support.standins import StandIn, standing_in
from tests.ui.browsers import launched
from tests.ui.conftest import page  # noqa: F401
from tests.ui.support import Ui
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.slow

PORT = 8471


class Laptop:
    """Runs commands with a state folder and a hosts file of its own."""

    def __init__(self, root):
        self.root = root
        self.env = {"HOME": str(root), "CCW_STATE_DIR": str(root / "state"), "CCW_API_TOKEN": TOKEN}
        self.prefix = []

    def resolves(self, *addresses):
        """Then `agents.test` stands for these, as a headless Service's name does."""
        (self.root / "hosts").write_text("".join(f"{address} agents.test\n" for address in addresses))
        (self.root / "nsswitch.conf").write_text("hosts: files\n")
        binds = "".join(f"mount --bind {name} /etc/{name} && " for name in ("hosts", "nsswitch.conf"))
        self.env |= {"RESOLV_MULTI": "on", "PATH": os.defpath}
        self.prefix = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
        self.prefix += ["sh", "-c", f'{binds}exec "$@"', "sh"]
        if subprocess.run(["env", *self.prefix, "true"], cwd=self.root, capture_output=True).returncode:
            pytest.skip("no mount namespace can be made for a hosts file")

    def run(self, *arguments, status=0, **env):
        done = subprocess.run(
            [*self.prefix, *CCW, *arguments],
            env=self.env | env,
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        assert TOKEN not in done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    @contextlib.contextmanager
    def running(self, *arguments):
        output = self.root / f"{arguments[0]}.out"
        with program([*self.prefix, *CCW, *arguments], output, env=self.env, cwd=self.root) as process:
            yield process, output.read_text


@pytest.fixture
def laptop(tmp_path):
    (tmp_path / "laptop").mkdir()
    return Laptop(tmp_path / "laptop")


@pytest.fixture
def real(tmp_path, model):
    with contextlib.closing(pod(tmp_path / "pod", model, "127.0.0.1:0")) as agent:
        agent.url = f"http://{agent.event(msg='ccw started')['address']}"
        yield agent


def test_every_command_reaches_a_session_elsewhere(laptop, real):
    remote = f"--remote={real.url}"
    write = script(call("Write", file_path=str(real.work / "new.txt"), content="new"), {"text": "Written."})
    with (
        laptop.running("watch", remote) as (_, watched),
        laptop.running("send", write, remote) as (send, said),
    ):
        hint = until(lambda: "`ccw approve" in said() and said()).split("`")[1]
        [row] = laptop.json("ls", remote)
        assert (row["name"], row["state"], row["approvals"][0]["tool"]) == ("agent", "waiting", "Write")
        assert "allowed Write" in laptop.run(*shlex.split(hint)[1:]).stdout
        assert send.wait(PATIENCE) == 0 and said().endswith("Written.\n")
        until(lambda: "Written." in watched())

    second = laptop.run(
        "send", "agent", "hello", "--no-wait", remote, TRACEPARENT=f"00-{'1' * 32}-{'2' * 16}-01"
    )
    assert real.result(second.stdout.strip())["traceparent"].startswith("00-111")
    real.until_session(state="ready")
    here = {"CCW_STATE_DIR": real.env["CCW_STATE_DIR"]}

    def same_here_and_elsewhere(command):
        """The cost of claude's last side call can arrive between the two."""
        elsewhere = laptop.run(*command, "--json", remote).stdout
        return elsewhere == laptop.run(*command, "--json", **here).stdout and elsewhere

    for command in (
        ["cost"],
        ["cost", "--by=model"],
        ["log"],
        ["log", "--grep=written"],
        ["log", "--since=1h"],
    ):
        assert len(until(partial(same_here_and_elsewhere, command))) > 50
    assert laptop.json("cost", remote, "--until=yesterday") == []
    assert laptop.run("log", remote, "--until=yesterday").stdout == ""
    # One session counts once, however many ways lead to it.
    assert [row["turns"] for row in laptop.json("cost", remote, f"{remote}/", **here)] == [2]

    assert "no turn is running" in laptop.run("interrupt", remote).stdout
    assert "nothing waits" in laptop.run("deny", remote, status=1).stderr
    assert "git" in laptop.run("diff", remote, status=1).stderr
    assert "CCW_API_TOKEN" in laptop.run("ls", remote, status=1, CCW_API_TOKEN="wrong").stderr
    assert laptop.run("stop", remote).stdout == "agent: stopped\n" and real.wait() == 0


SERVICE = f"--remote=http://agents.test:{PORT}"


@contextlib.contextmanager
def service(laptop, network):
    """Four pods. The third hangs, and the Service's name does not stand for the fourth yet."""
    addresses = [f"{network}.{number}" for number in range(1, 5)]
    laptop.resolves(*addresses[:3])
    pods = [StandIn(f"agents-{number}", (address, PORT)) for number, address in enumerate(addresses)]
    with standing_in(*pods) as (first, second, hung, later):
        hung.hangs = True
        first.say("from the first")
        second.say("from the second")
        yield first, second, later


def test_a_service_stands_for_its_pods_and_one_that_hangs_holds_up_no_other(laptop):
    # Each command waits for the pod that hangs, so they wait side by side.
    with service(laptop, "127.0.1"), ThreadPoolExecutor(8) as pool:
        rows = pool.submit(laptop.json, "ls", SERVICE)
        log = pool.submit(laptop.run, "log", SERVICE, status=1)
        by_host = pool.submit(laptop.run, "log", "agents-1", SERVICE)
        by_address = pool.submit(laptop.run, "log", "127.0.1.1", SERVICE)
        cost = pool.submit(laptop.run, "cost", "agent", SERVICE, status=1)
        hung = pool.submit(laptop.run, "interrupt", "agents-2", SERVICE, status=1)
        unclear = [pool.submit(laptop.run, "interrupt", *name, SERVICE, status=2) for name in ([], ["agent"])]
    assert [(row["name"], row["state"]) for row in rows.result()] == [
        (f"127.0.1.3:{PORT}", "unresponsive"),
        ("agent@agents-0", "busy"),
        ("agent@agents-1", "busy"),
    ]
    assert "from the first" in log.result().stdout and "from the second" in log.result().stdout
    assert "127.0.1.3" in log.result().stderr
    assert "first" not in by_host.result().stdout
    assert "from the first" in by_address.result().stdout
    assert "127.0.1.3" in cost.result().stderr  # It may have that name too.
    assert "does not answer" in hung.result().stderr
    assert all("agent@agents-0, agent@agents-1" in each.result().stderr for each in unclear)


def test_watch_follows_the_pods_that_a_service_gains_and_loses(laptop):
    with (
        service(laptop, "127.0.3") as (first, second, later),
        laptop.running("watch", SERVICE) as (_, watched),
    ):
        until(lambda: "from the first" in watched() and "from the second" in watched())
        assert not later.tokens
        laptop.resolves("127.0.3.2", "127.0.3.3", "127.0.3.4")
        later.say("from a new pod")
        until(lambda: "from a new pod" in watched())
        asked = len(first.tokens), len(second.tokens)
        until(lambda: len(second.tokens) > asked[1] + 1, "two more polls")
        assert len(first.tokens) == asked[0] and watched().count("from the second") == 1


def test_a_service_that_cannot_be_found_is_named(laptop):
    laptop.resolves("127.0.4.1")
    assert "cannot find absent.test" in laptop.run("ls", "--remote=http://absent.test", status=1).stderr


def test_watch_loses_and_repeats_nothing_when_a_pod_is_replaced(laptop):
    first, other, moved, emptied = (
        StandIn(f"agents-{host}", (f"127.0.2.{number}", PORT)) for number, host in enumerate("0100", 1)
    )
    laptop.resolves("127.0.2.1")
    with (
        standing_in(first, other, moved, emptied),
        laptop.running("watch", f"--remote=http://agents.test:{PORT}") as (_, watched),
    ):

        def replace(old, new, words):
            for word in words:
                new.say(word)
            laptop.resolves("127.0.2.2", new.server_address[0])
            old.hang_up()
            until(lambda: words[-1] in watched())

        first.say("Alpha")
        until(lambda: "Alpha" in watched())
        laptop.resolves("127.0.2.1", "127.0.2.2")
        other.say("Beside")
        until(lambda: "Beside" in watched())
        moved.lines = list(first.lines)
        replace(first, moved, ["Bravo"])
        replace(moved, emptied, ["Charlie", "Delta", "Echo"])
        said = [line.split()[-1] for line in watched().splitlines() if "●" in line]
        assert said == ["Alpha", "Beside", "Bravo", "Charlie", "Delta", "Echo"]


def test_a_token_file_that_is_renewed_is_read_again(laptop):
    (file := laptop.root / "token").write_text("the-first-token\n")
    laptop.env |= {"CCW_API_TOKEN": "", "CCW_API_TOKEN_FILE": str(file)}
    with standing_in(StandIn("agents-0")) as [only], laptop.running("watch", f"--remote={only.url}"):
        until(lambda: only.tokens)
        file.write_text("the-second-token\n")
        until(lambda: only.tokens[-1] == "Bearer the-second-token")
        assert set(only.tokens) == {"Bearer the-first-token", "Bearer the-second-token"}


def test_a_session_that_lacks_a_route_is_said_to_be_too_old(laptop):
    with standing_in(StandIn("")) as [old]:
        old.lacks = ["/v1/cost"]
        [said] = laptop.run("cost", f"--remote={old.url}", status=1).stderr.splitlines()
        assert "its ccw is too old" in said


def test_the_token_follows_no_redirect_and_goes_to_no_proxy(laptop):
    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(307)
            self.send_header("Location", other.url + self.path)
            self.end_headers()

    with standing_in(StandIn("mine"), StandIn("other")) as (mine, other), serving(Redirect) as redirects:
        proxies = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], other.url)
        assert [row["host"] for row in laptop.json("ls", f"--remote={mine.url}", **proxies)] == ["mine"]
        assert "307, a redirect" in laptop.run("ls", f"--remote={redirects}", status=1).stderr
        assert mine.tokens == [f"Bearer {TOKEN}"] and not other.tokens


@pytest.mark.parametrize("url", ["agents:8080", "http://me:hunter22@127.0.0.1:1", "http://127.0.0.1:1/?a=b"])
def test_a_bad_url_is_refused_and_not_repeated(laptop, url):
    said = laptop.run("ls", f"--remote={url}", status=2).stderr
    assert "--remote" in said and "hunter22" not in said


@pytest.fixture
def browser():
    with launched() as browser:
        yield browser


def test_the_page_answers_a_session_elsewhere_and_never_has_its_token(tmp_path, real, page):  # noqa: F811
    with standing_in(StandIn("agents-1"), StandIn("agents-2")) as (other, hung):
        hung.hangs = True
        flags = [f"--remote={url}" for url in (real.url, other.url, hung.url)]
        ui = Ui(tmp_path, *flags, CCW_API_TOKEN=TOKEN)
        try:
            page.goto(ui.link)
            page.locator("#sessions a").nth(2).wait_for()
            turn_id = real.submit(script(call("Write", file_path=str(real.work / "new.txt"), content="new")))
            link = page.locator("#sessions a", has_text="new.txt")
            link.click()
            page.locator("#approvals").get_by_role("button", name="Allow").first.click()
            assert real.result(turn_id)["state"] == "complete" and (real.work / "new.txt").exists()
            assert real.event(action="approval_result")["caller"] == "token"

            with ui.http.stream("GET", "/api/sessions") as roster:
                assert TOKEN not in next(roster.iter_lines()) + page.content()
            assert ui.http.get(f"/api/sessions/127.0.0.1:{PORT}/approvals").status_code == 404
            real.submit(script(call("Write", file_path=str(real.work / "never.txt"), content="new")))
            card = page.locator(".approval", has_text="never.txt")
            card.wait_for()
            real.stop(signal.SIGKILL)
            page.locator("#sessions a.dead", has_text="Not running").wait_for()
            card.wait_for(state="detached")
        finally:
            ui.stop()
        assert set(other.tokens) == {f"Bearer {TOKEN}"}
