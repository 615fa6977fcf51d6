"""`make check-chart`: the chart on a real control plane with no nodes, and the metrics under promtool."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from deploy.checks.control_plane import SERVER, Tools, control_plane
from tests.support.agent import until
from wrapper import __version__
from wrapper.config.settings import read_settings
from wrapper.scripted.script import call, script

HERE = Path(__file__).parent
CHART, ALL_OPTIONS = HERE.with_name("chart"), HERE / "all-options.yaml"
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


@pytest.fixture(scope="module")
def tools(cache, tmp_path_factory):
    return Tools(cache, tmp_path_factory.mktemp("cluster"))


@pytest.fixture(scope="module")
def cluster(tools, own_network):
    with control_plane(tools):
        tools.run("kubectl apply -f -", input=SERVICE_MONITORS)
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


def test_an_upgrade_may_reuse_the_values_of_an_earlier_release(tools, tmp_path):
    """`helm upgrade --reuse-values` puts the old chart's values in place of the new one's defaults."""
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    del values["setup"], values["backupUrl"], values["serviceMonitor"]["tlsConfig"]
    del values["secrets"]["backupKey"], values["secrets"]["tls"]
    upgraded = shutil.copytree(CHART, tmp_path / "chart")
    (upgraded / "values.yaml").write_text(yaml.safe_dump(values))
    render = "helm template --set serviceMonitor.enabled=true"
    assert tools.run(render, upgraded) == tools.run(render, CHART)
    refusal = tools.attempt(render, upgraded, "--set", "backupUrl=s3://bucket")
    assert "backupUrl needs secrets.backupKey.name" in refusal.stderr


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
    watched = set(re.findall(r'ccw_\w+(?:\{\w+="\w+"\})?', rules.read_text()))
    # Only a session with a backup has this one. The cluster check reads it.
    for series in watched - {"ccw_backup_failing"}:
        assert f"\n{series}" in metrics
