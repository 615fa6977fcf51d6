"""A real Kubernetes control plane on loopback, with the namespace `agents` at the restricted level."""

import contextlib
import json
import secrets
import subprocess

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.agent import until

SERVER = "https://127.0.0.1:6443"


class Tools:
    def __init__(self, cache, home):
        self.home = home
        programs = [f"{cache}/{folder}/bin" for folder in ("tools", "debian/usr", "seaweedfs")]
        self.env = {"PATH": ":".join([*programs, "/usr/sbin", "/usr/bin"]), "HOME": str(home)}
        self.env["KUBECONFIG"] = str(home / "kubeconfig")

    def attempt(self, words, *more, input=""):
        command = [*words.split(), *more]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True)

    def run(self, words, *more, input=""):
        done = self.attempt(words, *more, input=input)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stdout + done.stderr
        return done.stdout

    @contextlib.contextmanager
    def serving(self, words, **variables):
        with (self.home / f"{words.split()[0]}.log").open("wb") as log:
            server = subprocess.Popen(
                words.split(), env=self.env | variables, cwd=self.home, stdout=log, stderr=log
            )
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


@contextlib.contextmanager
def control_plane(tools):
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
            " --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP"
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
        with tools.serving(
            "kube-controller-manager --kubeconfig=kubeconfig --controllers=statefulset,job,garbagecollector"
            " --leader-elect=false --secure-port=0"
        ):
            yield
