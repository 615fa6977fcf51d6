import subprocess
import sys


def test_serving_loads_no_http_client_and_no_cryptography():
    heavy = "{'httpx', 'jwt', 'cryptography'}"
    program = f"import sys, wrapper.runner.app; print(*sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []
