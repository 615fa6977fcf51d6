"""Has real tools write their config and output, and saves the layouts as `recorded.txt`.

    python -m tests.redact.corpus.record

Each tool gets a scratch home, no network but a loopback server, and stand-in values that become slots.
"""

import base64
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.support import netns

PORT = 8765
STAND_INS = {"P": "StandInPassword01", "T": "StandInToken0000000002", "K": "StandInKey00000000000003"}
SLOTS = {"P": "«password»", "T": "«token»", "K": "«key»"}
# What a tool derives from a stand-in, and which is a secret too.
DERIVED = {r"(?<=X-Amz-Signature=)\w{64}": "«hex»", r"(?<=\npass = )[\w-]{40,}": "«token»"}

SECRET = "kubectl create secret --dry-run=client"
KUBE_USER = "kubectl config set-credentials deploy"
AWS = "aws configure set aws_access_key_id localuser; aws configure set aws_secret_access_key $K"
COMPOSE = (
    'printf "services:\\n  db:\\n    image: postgres\\n    environment: [POSTGRES_PASSWORD=$P, TZ=UTC]\\n'
    '  web:\\n    image: web\\n    command: serve --api-key $K\\n" > compose.yaml;'
    "docker-compose -p shop config"
)
TOFU = (
    """printf 'resource "terraform_data" "db" {\\n input = {user="app", password="%s"}\\n}\\n"""
    """output "api_token" {\\n value = "%s"\\n}\\n' $P $T > main.tf; tofu init >/dev/null;"""
)
APPLY = TOFU + "tofu apply -auto-approve >/dev/null;"
PYTHON = "python -c \"import sys, os; c = dict(host='db', password=os.environ['P'], api_key=os.environ['K']);"
NODE = 'node -e \'const c = {db: {user: "app", password: process.env.P}, accessToken: process.env.T};'
JAVA = (
    "echo 'class A { public static void main(String[] a) throws Exception {"
    "var p = new java.util.Properties();"
    'p.put("spring.datasource.password", a[0]); p.put("app.jwt.secret", a[1]); p.%s(System.out, null); } }\''
    " > A.java; java A.java $P $K"
)
COMMANDS = {
    "aws-credentials.ini": f"{AWS}; aws configure set aws_session_token $T; cat .aws/credentials",
    "aws-presign.txt": f"{AWS}; aws configure set default.s3.signature_version s3v4;"
    "aws --region eu-west-1 --endpoint-url $URL s3 presign s3://reports/q3.pdf",
    "kubectl-secret.yaml": f"{SECRET} generic db --from-literal=password=$P --from-literal=user=app -o yaml",
    "kubectl-secret.json": f"{SECRET} generic api --from-literal=API_TOKEN=$T -o json",
    "kubectl-secret-any-name.yaml": f"{SECRET} generic pay --from-literal=gateway=$K -o yaml",
    "kubectl-secret-url.yaml": f"{SECRET} generic db --from-literal=url=postgres://app:$P@db/shop -o yaml",
    "kubectl-secret-file.yaml": f'printf "[db]\\npassword=$P\\n" > app.ini;'
    f"{SECRET} generic f --from-file=app.ini -o yaml",
    "kubectl-registry.yaml": f"{SECRET} docker-registry pull --docker-server=registry.test "
    "--docker-username=ci --docker-password=$P -o yaml",
    "kubectl-jsonpath.txt": f"{SECRET} generic db --from-literal=db-password=$P -o jsonpath='{{.data}}'",
    "kubectl-template.txt": f"{SECRET} generic db --from-literal=password=$P -o go-template='{{{{.data}}}}'",
    "kubeconfig-token.yaml": f"{KUBE_USER} --token=$T >/dev/null; cat .kube/config",
    "kubeconfig-basic.json": f"{KUBE_USER} --username=a --password=$P >/dev/null;"
    "kubectl config view --raw -o json",
    "kubeconfig-oidc.yaml": f"{KUBE_USER} --auth-provider=oidc --auth-provider-arg=client-secret=$K "
    "--auth-provider-arg=refresh-token=$T >/dev/null; cat .kube/config",
    "docker-config.json": "docker login -u ci -p $P 127.0.0.1:$PORT >/dev/null 2>&1; cat .docker/config.json",
    "compose-config.yaml": COMPOSE,
    "compose-config.json": COMPOSE + " --format json",
    "tofu-plan.txt": TOFU + "tofu plan -no-color",
    "tofu-state.json": APPLY + "cat terraform.tfstate",
    "tofu-show.txt": APPLY + "tofu show -no-color",
    "tofu-output.json": APPLY + "tofu output -json",
    "rclone-s3.conf": "rclone config create s s3 secret_access_key $K >/dev/null; cat .config/rclone/*.conf",
    "rclone-sftp.conf": "rclone config create box sftp user me pass $P >/dev/null; cat .config/rclone/*.conf",
    "rclone-dump.json": "rclone config create b b2 account 17 key $K >/dev/null; rclone config dump",
    "helm-repositories.yaml": "helm repo add own $URL --username ci --password $P >/dev/null;"
    "cat .config/helm/repositories.yaml",
    "npmrc-token.ini": "npm config set //registry.test/:_authToken $T; cat .npmrc",
    "npmrc-auth.ini": "npm config set //registry.test/:_auth $(printf ci:$P | base64); cat .npmrc",
    "pip.conf": "python -m pip config -q set global.index-url https://ci:$P@index.test/simple;"
    "cat .config/pip/*",
    "git-credentials.txt": 'printf "url=https://git.test\\nusername=me\\npassword=$P\\n" '
    "| git credential-store store; cat .git-credentials",
    "git-credential-get.txt": "echo https://me:$T@git.test > .git-credentials;"
    "echo url=https://git.test | git credential-store get",
    "git-remote.txt": "git init -q; git remote add origin https://$T@git.test/shop.git; git remote -v",
    "git-config.ini": "git config --global sendemail.smtpPass $P; git config --global forge.token $T;"
    "cat .gitconfig",
    "git-header.txt": 'git config --global http.extraHeader "Authorization: Basic $(printf x:$T | base64)";'
    "git config --global -l",
    "git-diff.diff": "git init -q; echo 'smtp_password: none' > a.yml; git add .;"
    "echo smtp_password: $P > a.yml; git diff",
    "git-diff-colour.diff": "git init -q; echo A=1 > v; git add .; echo API_SECRET=$K >> v; git diff --color",
    "grep-colour.txt": "echo db.password=$P > app.properties; grep -rn --color=always password .",
    "curl-basic.txt": "curl -sv -u admin:$P $URL/ -o /dev/null",
    "curl-header.txt": 'curl -sv -H "X-Service-Key: $K" $URL/ -o /dev/null',
    "curl-query.txt": 'curl -sv "$URL/?city=oslo&access_token=$T&units=si" -o /dev/null',
    "curl-cookie.txt": 'curl -sv -b "theme=dark; remember_me=$T" $URL/ -o /dev/null',
    "curl-set-cookie.txt": "curl -si $URL/login",
    "curl-jar.txt": "curl -s -c - $URL/login -o /dev/null | tail -1",
    "curl-libcurl.c": "curl -s -u admin:$P $URL/ -o /dev/null --libcurl - | grep setopt",
    "wget-headers.txt": "wget -qS -O /dev/null $URL/login",
    "bash-trace.txt": 'bash -xc "export DEPLOY_TOKEN=$T; true --user app --password $P"',
    "bash-declare.txt": "export SMTP_PASS=$P; declare -p SMTP_PASS",
    "jq-colour.json": "jq -nC '{client_id: \"shop\", client_secret: env.K}'",
    "jq-nested.json": 'jq -n \'{Name: "prod/db", SecretString: ({user: "app", password: env.P} | tojson)}\'',
    "python-repr.txt": PYTHON + 'print(c)"',
    "python-namespace.txt": PYTHON + 'import argparse; print(argparse.Namespace(**c))"',
    "python-plist.xml": PYTHON + 'import plistlib; print(plistlib.dumps(c).decode())" | tail -n +3',
    "python-form.txt": PYTHON + 'import urllib.parse as u; print(u.urlencode(c))"',
    "python-csv.csv": PYTHON + 'import csv; csv.writer(sys.stdout).writerows([c, c.values()])"',
    "node-inspect.txt": NODE + "console.log(c)'",
    "node-table.txt": NODE + "console.table([c.db])'",
    "perl-dumper.txt": "perl -MData::Dumper -e 'print Dumper({passwd => $ENV{P}})'",
    "java.properties": JAVA % "store" + " | tail -n +2",
    "java-properties.xml": JAVA % "storeToXML" + " | tail -n +3",
}


class Server(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        if self.path == "/login":
            self.send_header("Set-Cookie", f"shop_sid={STAND_INS['T']}; Path=/; HttpOnly")
        self.end_headers()
        self.wfile.write(b'{"apiVersion": "v1"}')


def with_slots(text):
    def encoded(match):
        inner = base64.b64decode(match[0] + "==").decode("latin-1") if len(match[0]) % 4 != 1 else ""
        return f"⟦{with_slots(inner)}⟧" if "StandIn" in inner else match[0]

    text = re.sub(r"[A-Za-z0-9+/]{20,}=*", encoded, text)
    for name, value in STAND_INS.items():
        text = text.replace(value, SLOTS[name])
    for pattern, slot in DERIVED.items():
        text = re.sub(pattern, slot, text)
    return text.replace("\x1b", "␛").replace("\r", "␍")


def run(command):
    with tempfile.TemporaryDirectory() as home:
        environ = STAND_INS | {"HOME": home, "PATH": os.environ["PATH"], "PORT": str(PORT), "LANG": "C.UTF-8"}
        environ |= {"URL": f"http://127.0.0.1:{PORT}", "KUBERNETES_MASTER": f"http://127.0.0.1:{PORT}"}
        environ |= {"DOCKER_HOST": f"unix://{home}/no-daemon", "AWS_EC2_METADATA_DISABLED": "true"}
        environ |= {"npm_config_update_notifier": "false", "npm_config_globalconfig": f"{home}/none"}
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"], env=environ, cwd=home, capture_output=True, input=b""
        )
        return done.stdout.decode().replace(home, "/home/dev").strip("\n")


def main():
    if not netns.isolate():
        sys.exit("recording needs a network namespace of its own")
    threading.Thread(target=HTTPServer(("127.0.0.1", PORT), Server).serve_forever, daemon=True).start()
    with Path(__file__).with_name("recorded.txt").open("w") as out:
        for name, command in COMMANDS.items():
            layout = with_slots(run(command))
            if "«" in layout:
                out.write(f"### {name}\n{layout}\n")
            else:
                print(f"{name} printed no secret: {layout[:200]}", file=sys.stderr)


if __name__ == "__main__":
    main()
