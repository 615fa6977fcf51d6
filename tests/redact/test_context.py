"""Unknown secrets are found by what stands around them, and remembered."""

import json
import re

import msgspec
import pytest

from tests.redact.corpus import cases
from tests.redact.support import b64, noise, pem, redactor, rows
from wrapper.redact.known import memory

VALUE = noise(22)


def masked_events(fence, *events):
    lines = fence.mask_lines(b"".join(msgspec.json.encode(event) + b"\n" for event in events))
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize(
    "value", ["blue-tiger-42", "my_dog_rex7", "maple_Rocket2", "maple.Rocket2", "Winter*1386orange"]
)
@pytest.mark.parametrize(
    "layout", ["  password: @@", "Pwd=@@;", "machine a login b password @@", "login('a', '@@')"]
)
def test_a_password_that_has_the_form_of_a_name(layout, value):
    [event] = masked_events(redactor(), {"content": layout.replace("@@", value)})
    assert event["content"] == layout.replace("@@", "[REDACTED:password]")


@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        ("db:\n  password: @@\n  port: 5432", "password"),
        ('{"client_secret":"@@","id":7}', "credential"),
        ('{"body": "{\\"token\\": \\"@@\\", \\"n\\": 1}"}', "credential"),
        ("Server=db;Password=@@;Pooling=true", "password"),
        ("GET /x?a=1&api_key=@@&b=2 HTTP/1.1", "credential"),
        ("<password>@@</password>", "password"),
        ("mysql -uroot -p@@ shop", "password"),
        ("Cookie: lang=en; sid=@@; theme=dark", "cookie"),
        ("     3\tdb:5432:shop:app:@@\n", "password"),
        (
            "INSERT INTO users (id, password, name) VALUES (1, NULL, 'a'),\n(2, '@@', 'Anna Berg');",
            "password",
        ),
        ('~ password = "none" -> "@@"', "password"),
        ('"bcrypt_hash": null,\n"length": 22,\n"result": "@@",', "password"),
        ("{&quot;token&quot;:&quot;@@&quot;}", "credential"),
        ("CHAT_WEBHOOK=https://chat.test/hooks/@@", "credential"),
        ('PASSWORD = """@@"""', "password"),
        ("Temporary password:\n@@\n", "password"),
        ("Its password is @@.", "password"),
        ("api_keys:\n  version: 2\n  maps: @@\nbuild: build-4711", "credential"),
        ('"tokens": {"client_id": "build-4711", "ci": "@@"}', "credential"),
        ("[passwords]\nalice = @@\n", "credential"),
        ('"Type": "SecureString",\n    "Value": "@@",', "password"),
        ('["password"]=>\n  string(22) "@@"', "password"),
        ("password: !unsafe @@", "password"),
        ('<meta-data android:name="com.shop.API_KEY" android:value="@@"/>', "credential"),
        ("Use the following password to go on:\n\n@@\n", "password"),
        ("Password for [bob] successfully reset.\nNew value: @@", "password"),
        ("cy.get('[name=password]').type('@@')", "password"),
        ("dotnet nuget push a.nupkg -k @@ -s feed", "password"),
        ("mc alias set store https://store.test admin @@", "password"),
        ("snmp-server community @@ RO", "password"),
        ("[mail.test]:587 relay@mail.test:@@", "password"),
        ('encrypt = "@@"', "credential"),
        ("kind: Secret\nstringData:\n  db: @@\n", "credential"),
        ('password: str = Field(default="@@")', "password"),
        ('ENV.fetch("API_KEY") { "@@" }', "credential"),
        ('env::var("API_KEY").unwrap_or("@@".into())', "credential"),
        ("cqlsh -u admin -p @@ db1", "password"),
        ("security add-generic-password -a me -w @@", "password"),
        ("doctl auth init -t @@", "credential"),
        ("web-1  | api_key: |\nweb-1  |   @@", "credential"),
        ("http -a admin:@@ :8080/status", "password"),
        ("sonar.login=@@", "credential"),
        ("username admin secret 0 @@", "password"),
        ("new Stripe('@@')", "credential"),
        ('Client("id", "@@")', "credential"),
        ("new Sequelize('shop_2031', 'app', '@@')", "password"),
        ("routing_key: @@", "credential"),
        ('val apiKey by lazy { "@@" }', "credential"),
        ('"Value": "@@",\n"Type": "SecureString"', "random"),
        ("BUILD              PASSWORD\nbuild-4711  @@", "password"),
        ("The API key you gave (@@) is for id build-4711", "credential"),
        ("app.use(cookieParser('@@'))", "credential"),
    ],
)
def test_only_the_value_is_masked(layout, kind):
    fence, expected = redactor(), layout.replace("@@", f"[REDACTED:{kind}]")
    assert fence.mask(layout.replace("@@", VALUE)) == expected
    assert fence.mask(expected) == expected
    assert fence.counts == {kind: 1}


def test_an_openvpn_key():
    key = rows(noise(512, cases.HEX), 32)
    masked = redactor().mask("\n".join(["-----BEGIN OpenVPN Static key V1-----", *key, "-----END"]))
    assert masked == "[REDACTED:private-key]\n-----END"


def test_a_long_value_and_wrapped_base64():
    fence = redactor()
    assert fence.mask(f"token: {noise(20_000)} next") == "token: [REDACTED:credential] next"
    assert fence.mask("\n".join(rows(b64(pem()), 76)) + "\n$ ls") == "[REDACTED:encoded-secret]\n$ ls"
    for harmless in (b64(pem(label="CERTIFICATE")), b64("const password = form.password;")):
        assert fence.mask(f"data:\n  file: {harmless}") == f"data:\n  file: {harmless}"


@pytest.mark.parametrize(
    "given",
    [
        {"password": "@@"},
        {"login": {"user": "anna", "apiKey": "@@"}},
        {"headers": {"Authorization": "token @@"}},
        {"headers": {"Cookie": "a=1; sid=@@"}},
        {"env": [{"name": "DB_PASSWORD", "value": "@@"}]},
        {"env": [{"value": "@@", "name": "DB_PASSWORD"}]},
        {"args": ["login", "--password", "@@"]},
        {"args": ["mysql", "-u", "root", "-p@@"]},
        {"api_keys": ["@@"]},
        {"key": "@@"},
        {"selector": "#password", "text": "@@"},
        {"file_path": "/app/config/master.key", "content": "@@\n"},
        {"content": "@@", "file_path": "/app/secrets/db.txt"},
        {"file_path": "/home/a/.pgpass", "content": "# replicas\npg-main:7001:shop:app:@@\n"},
        {"file_path": "/app/passwords.txt", "content": "anna:@@\nbob:none\n"},
        {"file_path": "/app/credentials.txt", "content": "admin\n@@\n"},
        {"command": "cat <<'EOF' | sudo tee /etc/app/token\n@@\nEOF\nbuild-4711"},
        {"command": "cat > ids.txt <<EOF\nbuild-4711\nEOF\nprintf '@@\\n' > db_password.txt"},
        {"command": "python -c \"open('token.txt', 'w').write('@@')\""},
        {"cookies": {"sid": "@@", "client_id": "build-4711", "theme": "dark"}},
        {"element": "Password input field", "ref": "e4", "text": "@@"},
        {"file_path": "/app/.env", "content": "A=1\nSMTP_PASS=@@\n"},
        {"file_path": "/app/a.py", "old_string": "TOKEN = None", "new_string": 'TOKEN = "@@"'},
    ],
    ids=str,
)
def test_the_fields_of_a_tools_input(given):
    [event] = masked_events(
        redactor(), {"summary": VALUE, "input": json.loads(json.dumps(given).replace("@@", VALUE))}
    )
    assert re.sub(r"\[REDACTED:[a-z]+\]", "@@", json.dumps(event)) == json.dumps(
        {"summary": "@@", "input": given}
    )


def test_an_inputs_short_passwords_and_its_ordinary_fields():
    ordinary = {"key": "Enter", "pattern": "password", "token": "${TOKEN}", "max_tokens": 12345678}
    events = [{"input": {"password": "hunter2", "passcode": 492817}}, {"input": ordinary}]
    masked = {"input": dict.fromkeys(events[0]["input"], "[REDACTED:password]")}
    assert masked_events(redactor(), *events) == [masked, {"input": ordinary}]


@pytest.mark.parametrize("value", [VALUE, "Tiger2031!", 'a"bW4\\cR/9Zk+q7=XmT2'])
@pytest.mark.parametrize("compile_after", [0, 1 << 30])
def test_a_recognised_value_stays_masked(value, compile_after, monkeypatch):
    monkeypatch.setattr(memory, "_COMPILE_AFTER_BYTES", compile_after)
    fence, mask = redactor(), "[REDACTED:password]"
    first = masked_events(fence, {"content": json.dumps({"password": value})}, {"text": f"try {value} now"})
    assert first[1] == {"text": f"try {mask} now"}
    for shift in range(4):
        assert masked_events(fence, {"text": "." * shift + value}) == [{"text": "." * shift + mask}]
    assert fence.mask(json.dumps([value])) == f'["{mask}"]'
    assert fence.mask(b64(value)).startswith(mask)


def test_what_base64_held_is_remembered_too():
    fence = redactor()
    fence.mask(f'"auth": "{b64(f"ci:{VALUE}")}"\ndata:\n  db: {b64(noise(12))}')
    assert fence.mask(f"{VALUE} {noise(12)}") == "[REDACTED:credential] [REDACTED:encoded-secret]"


def test_a_plain_word_is_masked_only_where_it_is_a_password():
    assert (
        redactor().mask("DB_PASSWORD=sunshine in the sunshine")
        == "DB_PASSWORD=[REDACTED:password] in the sunshine"
    )


def test_the_value_unseen_for_longest_is_forgotten(monkeypatch):
    monkeypatch.setattr(memory, "MAX_VALUES", 3)
    fence, values = redactor(), [noise(20, cases.HEX, seed=n) for n in range(4)]
    for value in (*values[:3], values[0], values[3]):
        fence.mask(f"token={value}")
    assert [value for value in values if fence.mask(value) == value] == [values[1]]


def test_a_marker_chooses_the_replacement_and_its_placeholders_are_left_alone():
    fence = redactor({"DB_PASSWORD": VALUE})
    shielded = fence.mask(
        f"password: {VALUE}", marker=lambda label, text: f"[REDACTED:{label}:{len(text):08x}]"
    )
    assert shielded == "password: [REDACTED:DB_PASSWORD:00000016]" == fence.mask(shielded)
    assert not fence.counts


@pytest.mark.parametrize("value", ["Own0f59Z.abg8vx", "QuietHarborMapleRocket"])
def test_a_password_that_only_resembles_code(value):
    assert redactor().mask(f"password: {value}\n") == "password: [REDACTED:password]\n"
