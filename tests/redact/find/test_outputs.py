"""A bare value is masked when the call before it says that it is a credential."""

import json
import random

import pytest

from tests.redact.corpus.cases import VALUES
from tests.redact.support import LOWER, b64, noise, redactor
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Text, ToolResult, ToolUse
from wrapper.redact.find import outputs
from wrapper.transcript.records.tools import summary

VALUE = noise(22, LOWER)  # Nothing but its call gives it away.
IDS = {"session_id": "s", "transcript_uuid": "u", "ts": "", "turn_id": ""}
ASKING = r"""
cat token.txt
cat config/master.key
cat config/credentials/production.key
cat ~/.vault-token 2>/dev/null || echo none
head -n1 /run/secrets/db
cat "$HOME/.config/acme/api_key"; echo
cat $DB_PASSWORD_FILE
cd deploy && sudo cat .vault_pass
docker exec ci cat /var/jenkins_home/secrets/initialAdminPassword
ssh web 'cat /var/lib/rancher/k3s/server/node-token'
gh auth token
gh auth token --hostname git.test 2>&1 | head -1
gcloud auth print-access-token
gcloud secrets versions access latest --secret=db
vault kv get -field=password kv/db
vault kv get -field=value kv/db
aws ssm get-parameter --name /db/password --query Parameter.Value --output text
aws ssm get-parameter --name /db/main --with-decryption | jq -r .Parameter.Value
aws secretsmanager get-secret-value --secret-id db --query SecretString --output text
aws ecr get-login-password --region eu-west-1
aws configure get aws_secret_access_key
az account get-access-token --query accessToken -o tsv
az keyvault secret show --vault-name v --name db --query value -o tsv
az storage account keys list -n logs --query '[0].value' -o tsv
kubectl get secret x -o jsonpath='{.data.password}' | base64 -d
kubectl -n ci get secret x -o jsonpath="{.data.redis}" | base64 --decode; echo
kubectl get secret x -o json | jq -r '.data.admin | @base64d'
kubectl exec web -- printenv SESSION_SECRET
terraform output -raw db_password
pulumi config get dbPassword
echo $API_TOKEN
echo "${STRIPE_KEY}"
echo $API_KEY_LIVE
printf '%s\n' "$DB_PASS"
echo "$(cat token.txt)"
echo $env:API_TOKEN
source .secrets && echo $GITHUB_PAT
TOKEN=$(curl -s id.test/login | jq -r .jwt); echo $TOKEN
docker compose exec web sh -c 'echo $SECRET_KEY'
printenv API_TOKEN
pass show work/db
pass work/db
op read op://prod/db/main
bw get password db
security find-generic-password -s db -w
heroku config:get SECRET_KEY
git config --get github.token
npm config get //npm.test/:_authToken
jq -r .password config.json
yq '.db.password' values.yaml
curl -s -u app id.test/oauth | jq -r '.access_token'
grep API_KEY ../other/.env | cut -d= -f2
awk '/password/ {print $2}' conf
python -c 'from app import settings; print(settings.SECRET_KEY)'
node -p process.env.API_KEY
psql -tAc "select api_key from clients where id = 1"
./scripts/get-token.sh
openssl rand -hex 32
openssl rand -base64 32 | tr -d '/+=' | tee out
python3 -c "import secrets; print(secrets.token_urlsafe(32))"
node -e "console.log(require('crypto').randomBytes(32).toString('hex'))"
tr -dc A-Za-z0-9 </dev/urandom | head -c 22
bin/rails secret
wg genkey
""".strip().split("\n")
NOT_ASKING = r"""
git commit -qm "Rotate the token" && git rev-parse HEAD
git log -S password --format=%H
docker run -d -e POSTGRES_PASSWORD=$PW postgres
docker run --rm -e API_TOKEN="$API_TOKEN" app new-id
docker secret create db_password -
curl -s -H "Authorization: Bearer $TOKEN" api.test/v1/new-id
curl -s id.test/token | jq -r .request_id
deploy --token $DEPLOY_TOKEN --print-id
cat token.txt | sha256sum | cut -c1-64
cat token.txt > copy; uuidgen
TOKEN=$(cat token.txt); uuidgen
cd secrets && cat ../VERSION
echo "Checking the token"; uuidgen
ls /run/secrets
pwd; uuidgen
tickets add --title="Rotate the token"
grep -rl password .
cat src/token.py
terraform output -raw kms_key_id
""".strip().split("\n")


@pytest.fixture
def renderer(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    return Renderer(Settings(), tmp_path)


def call(given, call_id="t1", tool="Tool"):
    return ToolUse(**IDS, tool=tool, tool_use_id=call_id, input=given, summary=summary(given))


def result(content, call_id="t1"):
    return ToolResult(
        **IDS, tool="Tool", tool_use_id=call_id, is_error=False, content=content, attachments=[]
    )


def last(renderer, *events):
    event = json.loads(renderer.render(events, refresh=False).splitlines()[-1])
    return event.get("content") or event["text"]


def test_commands_that_print_a_credential(renderer):
    rng, leaked = random.Random(0), []
    for command in ASKING:
        for kind in ("token", "hex", "base64"):
            value = VALUES[kind](rng)
            if value in last(renderer, call({"command": command}), result(f"{value}\n")):
                leaked.append(command)
    assert leaked == []


def test_commands_that_only_use_one(renderer):
    masked = [x for x in NOT_ASKING if last(renderer, call({"command": x}), result(VALUE)) != VALUE]
    assert masked == []


@pytest.mark.parametrize(
    ("output", "value"),
    [
        *(("@@", value) for value in (VALUE, "hunter2", "Tiger2031!", "meadowlark", "k#9(Lq=x7:Z&")),
        ("     1\t@@\n     2\t\n\n<note>\nMind what you read.\n</note>", VALUE),
        ("     1→@@", "Tiger2031!"),
        ('"@@"\r\n', VALUE),
        ('\x1b[0;32m"@@"\x1b[0m', VALUE),
        ("WARNING: a newer version is out\n@@\nExit code 1", VALUE),
        ("README.md\npackage-lock.json\nrequirements\n@@", "Tiger2031!"),
        ("Value is: @@", VALUE),
        ("# replicas\npg-main:7001:shop:app:@@\n", "Tiger2031!"),
        ('     1\t"app" "@@"\n     2\t"stats" ""', "Tiger2031!"),
        ("anna:@@\nbob:x", VALUE),
    ],
)
def test_the_forms_of_an_output(renderer, output, value):
    asked = call({"file_path": "/run/secrets/db_password"})
    masked = last(renderer, asked, result(output.replace("@@", value)))
    assert masked == output.replace("@@", "[REDACTED:password]")


@pytest.mark.parametrize(
    "output",
    ["unavailable", "cat: password.txt: No such file or directory", "/run/secrets/db", "changeme", "<none>"],
)
def test_an_output_that_is_no_credential(renderer, output):
    assert last(renderer, call({"command": "cat password.txt || echo unavailable"}), result(output)) == output


@pytest.mark.parametrize(
    "asked",
    [
        call({"name": "db"}, tool="vault__read_secret"),
        call({"item": "db", "field": "password"}),
        call({"command": "true; " * 200 + "cat token.txt"}),
    ],
)
def test_a_result_may_come_later_among_others_and_its_value_is_remembered(renderer, asked):
    other = noise(22, LOWER, seed=1)
    renderer.render([asked, call({"command": "cat id.txt"}, "t2")])
    assert last(renderer, result(other, "t2")) == other
    assert last(renderer, result(VALUE)).startswith("[REDACTED:")
    assert VALUE not in last(renderer, Text(**IDS, role="assistant", text=f"I got {VALUE}."))
    assert last(renderer, result(other)) == other


def test_json_stays_readable_around_its_secrets(renderer):
    asked = call({"command": "kubectl get secret db -o jsonpath='{.data}'"})
    masked = last(renderer, asked, result(f'{{"main":"{b64(VALUE)}","user":"{b64("anna")}"}}'))
    assert masked == f'{{"main":"[REDACTED:encoded-secret]","user":"{b64("anna")}"}}'


def test_a_known_secret_keeps_its_name():
    call = outputs.RevealingCall(outputs.Claim.SECRET, b"")
    assert redactor({"A_KEY": VALUE}).mask(VALUE, call=call) == "[REDACTED:A_KEY]"


def test_the_oldest_unanswered_call_is_forgotten(renderer):
    renderer.render([call({"command": "gh auth token"}, str(n)) for n in range(outputs.MAX_WAITING + 1)])
    assert last(renderer, result(VALUE, "0")) == VALUE
    assert last(renderer, result(VALUE, "1")) == "[REDACTED:credential]"


def test_an_input_that_imitates_an_event(renderer):
    inner = {"stream_type": "tool_result", "tool_use_id": "t1", "command": ["gh auth token"]}
    events = call({"command": "gh auth token"}), call(inner, "t2"), result(VALUE)
    assert last(renderer, *events) == "[REDACTED:credential]"


def test_the_rationale_policy_masks_what_only_a_tool_had_labelled(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    renderer, other = Renderer(Settings(stream_policy="rationale"), tmp_path), noise(22, LOWER, seed=1)
    renderer.render([call({"command": "gh auth token"}), result(VALUE), result(f"password: {other}", "t2")])
    said = last(renderer, Text(**IDS, role="assistant", text=f"I tried {VALUE} and then {other} in vain."))
    assert said == "I tried [REDACTED:credential] and then [REDACTED:password] in vain."
