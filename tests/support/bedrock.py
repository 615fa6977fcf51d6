"""Amazon Bedrock on loopback: the scripted model's replies, for requests whose SigV4 signature holds."""

import base64
import hashlib
import hmac
import json
import re
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from wrapper.scripted import wire
from wrapper.scripted.reply import CheckedReply

KEY_ID = "AKIA" + "TESTTESTTESTTEST"
KEY = "made-up-for-these-tests"
MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


class Bedrock(ThreadingHTTPServer):
    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.bodies = []
        self.refused = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def variables(self):
        return {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": f"http://127.0.0.1:{self.server_address[1]}",
            "ANTHROPIC_MODEL": MODEL,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body.decode())
        if not self._is_signed(body):
            self.server.refused += 1
            return self._send(403, b'{"message": "The request signature does not match."}')
        request = json.loads(body)
        is_side_call = not request.get("tools")
        reply = CheckedReply(text="A title.") if is_side_call else self.server.model.answer(request).reply
        message = wire.whole_message(reply, "claude-sonnet-4-5-20250929")
        if not self.path.endswith("stream"):
            return self._send(200, json.dumps(message).encode())
        frames = b"".join(_frame(event) for _, event in wire.stream(message, None, None))
        return self._send(200, frames, "application/vnd.amazon.eventstream")

    def _is_signed(self, body):
        """Signature Version 4, with the payload's hash taken from the bytes that arrived."""
        pattern = r"Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        scope, names, signature = re.search(pattern, self.headers["Authorization"]).groups()
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        canonical = "\n".join(
            ["POST", quote(self.path), "", headers, names, hashlib.sha256(body).hexdigest()]
        )
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        signed = "\n".join(["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], scope, digest])
        key = f"AWS4{KEY}".encode()
        for part in (*scope.split("/"), signed):
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature

    def _send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _frame(event):
    """One message of AWS's event stream encoding."""
    fields = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))
