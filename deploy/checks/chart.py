"""`make check-chart`: the chart on a real control plane with no nodes, and the metrics under promtool."""

import contextlib
import json
import re
import secrets
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.agent import until
from wrapper import __version__
from wrapper.config.settings import read_settings
from wrapper.scripted.script import call, script

HERE = Path(__file__).parent
CHART, ALL_OPTIONS = HERE.with_name("chart"), HERE / "all-options.yaml"
SERVER = "https://127.0.0.1:6443"
# Stands in for the Prometheus operator's definition, and checks no field.
SERVICE_MONITORS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""
GROWING_VOLUME = """
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: growing}
provisioner: example.invalid/none
allowVolumeExpansion: true
"""
BOUND = '{"status": {"phase": "Bound", "capacity": {"storage": "10Gi"}}}'


class Tools:
    def __init__(self, cache, home):
        self.home = home
        self.env = {"PATH": f"{cache}/tools/bin:{cache}/debian/usr/bin", "HOME": str(home)}
        self.env["KUBECONFIG"] = str(home / "kubeconfig")

    def attempt(self, words, *more, input=""):
        command = [*words.split(), *more]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True)

    def run(self, words, *more, input=""):
        done = self.attempt(words, *more, input=input)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stdout + done.stderr
        return done.stdout

    @contextlib.contextmanager
    def serving(self, words):
        with (self.home / f"{words.split()[0]}.log").open("wb") as log:
            server = subprocess.Popen(words.split(), env=self.env, cwd=self.home, stdout=log, stderr=log)
        try:
            yield
        finally:
            server.kill()
            server.wait()

    def pods(self, selector, count):
        def made():
            pods = json.loads(self.run("kubectl get pods -o json -l", selector))["items"]
            return len(pods) == count and pods

        return until(made, f"the pods with {selector}")


@pytest.fixture(scope="module")
def tools(cache, tmp_path_factory):
    return Tools(cache, tmp_path_factory.mktemp("cluster"))


@pytest.fixture(scope="module")
def cluster(tools, own_network):
    token = secrets.token_hex()
    (tools.home / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (tools.home / "accounts.key").write_bytes(key)
    with (
        tools.serving("etcd --unsafe-no-fsync"),
        tools.serving(
            "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --cert-dir=."
            " --authorization-mode=RBAC"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv"
            f" --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer={SERVER}"
            " --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key"
        ),
    ):
        certificate = tools.home / "apiserver.crt"
        until(certificate.exists, "the API server's certificate")
        tools.run(f"kubectl config set-cluster here --server={SERVER} --certificate-authority", certificate)
        tools.run(f"kubectl config set-credentials admin --token={token}")
        tools.run("kubectl config set-context here --cluster=here --user=admin --namespace=agents")
        tools.run("kubectl config use-context here")
        until(lambda: tools.attempt("kubectl get --raw /readyz").returncode == 0, "the API server")
        tools.run("kubectl create namespace agents")
        levels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        tools.run("kubectl label namespace agents", *levels)
        tools.run("kubectl create serviceaccount default")
        tools.run("kubectl apply -f -", input=SERVICE_MONITORS)
        with tools.serving(
            "kube-controller-manager --kubeconfig=kubeconfig --controllers=statefulset,job,garbagecollector"
            " --leader-elect=false --secure-port=0"
        ):
            yield tools


def settings_of(container):
    return read_settings({entry["name"]: entry.get("value", "") for entry in container["env"]}, {})


def test_lint(tools):
    tools.run("helm lint --strict", CHART)
    tools.run("helm lint --strict", CHART, "--values", ALL_OPTIONS)


@pytest.mark.parametrize("value", ["streamPolicy=all", "maxEventBytes=100", "logTranscripts=false", "uid=0"])
def test_the_schema_refuses_a_bad_value(tools, value):
    refusal = tools.attempt("helm template", CHART, "--set", value)
    assert refusal.returncode and value.partition("=")[0] in refusal.stderr


def test_the_restricted_level_is_enforced(cluster):
    assert "violates PodSecurity" in cluster.attempt("kubectl run plain --image=ccw").stderr


def test_the_defaults_are_accepted(cluster):
    cluster.run("helm install plain", CHART)
    [pod] = cluster.pods("app.kubernetes.io/instance=plain", 1)
    [container] = pod["spec"]["containers"]
    settings = settings_of(container)
    assert container["image"] == f"ccw:{__version__}"
    assert 0 < 2 * settings.max_event_bytes < 256_000
    assert pod["spec"]["terminationGracePeriodSeconds"] > settings.shutdown_seconds
    assert len(cluster.run("kubectl get pvc -o name").split()) == 3


def test_every_option_is_accepted(cluster):
    cluster.run("helm install full", CHART, "--values", ALL_OPTIONS)
    pod = cluster.pods("app.kubernetes.io/instance=full", 2)[0]["spec"]
    [container] = pod["containers"]
    settings = settings_of(container)
    assert (settings.log_transcript, settings.stream_policy) == (False, "rationale")
    assert settings.max_event_bytes == 2_000_000
    assert pod["terminationGracePeriodSeconds"] == 55
    assert "runAsUser" not in pod["securityContext"]
    assert container["args"][-1] == "Use $$(pwd): always.\nThanks"
    cluster.run("kubectl get service/full networkpolicy/full servicemonitor/full")
    [scrape] = json.loads(cluster.run("kubectl get servicemonitor/full -o json"))["spec"]["endpoints"]
    assert [rule["targetLabel"] for rule in scrape["relabelings"]] == ["instance"]
    assert (scrape["scheme"], scrape["tlsConfig"]["serverName"]) == ("https", "full.agents.svc")
    assert {
        container[f"{kind}Probe"]["httpGet"]["scheme"] for kind in ("startup", "readiness", "liveness")
    } == {"HTTPS"}
    egress = json.loads(cluster.run("kubectl get networkpolicy/full -o json"))["spec"]["egress"]
    assert [[port["port"] for port in rule["ports"]] for rule in egress] == [[53, 53, 443], [80]]
    assert [peer["ipBlock"]["cidr"] for peer in egress[1]["to"]] == ["169.254.170.23/32", "fd00:ec2::23/128"]
    cluster.run("helm upgrade full", CHART, "--values", ALL_OPTIONS, "--set-json", "networkPolicy.from=[]")
    assert "ingress" not in json.loads(cluster.run("kubectl get networkpolicy/full -o json"))["spec"]


def test_a_volume_grows_as_the_manual_says(cluster):
    cluster.run("kubectl apply -f -", input=GROWING_VOLUME)
    cluster.run("helm install grown", CHART, "--set", "volumes.workspace.storageClass=growing")
    [before] = cluster.pods("app.kubernetes.io/instance=grown", 1)
    # With no storage driver here, nothing else binds the claim.
    cluster.run("kubectl patch pvc workspace-grown-0 -p", '{"spec": {"volumeName": "any"}}')
    cluster.run("kubectl patch pvc workspace-grown-0 --subresource=status -p", BOUND)
    upgrade = ["helm upgrade grown", CHART, "--reuse-values", "--set", "volumes.workspace.size=20Gi"]
    cluster.run(
        "kubectl patch pvc workspace-grown-0 -p", '{"spec":{"resources":{"requests":{"storage":"20Gi"}}}}'
    )
    cluster.run("kubectl delete statefulset grown --cascade=orphan")
    cluster.run(*upgrade)
    assert "20Gi" in cluster.run("kubectl get statefulset grown -o jsonpath={.spec.volumeClaimTemplates}")
    until(lambda: "ownerReferences" in cluster.pods("app.kubernetes.io/instance=grown", 1)[0]["metadata"])
    assert (
        cluster.pods("app.kubernetes.io/instance=grown", 1)[0]["metadata"]["uid"] == before["metadata"]["uid"]
    )


def test_only_a_listed_service_account_gets_in(cluster, agent):
    cluster.run("kubectl create namespace other")
    for namespace in ("agents", "other"):
        cluster.run("kubectl create serviceaccount orchestrator --namespace", namespace)
    oidc = {
        "CCW_OIDC_ISSUER": SERVER,
        "CCW_OIDC_AUDIENCE": "ccw",
        "CCW_OIDC_SUBJECTS": "system:serviceaccount:agents:orchestrator",
    }
    agent.start(
        env=oidc | {"CCW_HTTP_ADDR": "127.0.0.1:0", "SSL_CERT_FILE": str(cluster.home / "apiserver.crt")}
    )
    cluster.run(
        "kubectl create clusterrolebinding oidc-discovery --group=system:unauthenticated"
        " --clusterrole=system:service-account-issuer-discovery"
    )
    for namespace, status in (("agents", 200), ("other", 401)):
        token = cluster.run("kubectl create token orchestrator --audience=ccw --namespace", namespace)
        with agent.tcp(token.strip()) as client:
            assert client.get("/v1/session").status_code == status


def test_the_job_is_accepted(cluster):
    cluster.run("kubectl apply --validate=strict -f", HERE.with_name("job.yaml"))
    assert cluster.pods("job-name=ccw-once", 1)


def test_the_metrics_and_the_alerts(tools, agent):
    agent.start().ask(script(call("Bash", command="true")))
    metrics = agent.api.get("/metrics").text
    tools.run("promtool check metrics", input=metrics)
    rules = HERE.with_name("alerts.yaml")
    tools.run("promtool check rules", rules)
    tools.run("promtool test rules", HERE / "alert-cases.yaml")
    # A series that does not start at 0 would hide its first increase.
    for series in re.findall(r'ccw_\w+(?:\{\w+="\w+"\})?', rules.read_text()):
        assert f"\n{series}" in metrics
