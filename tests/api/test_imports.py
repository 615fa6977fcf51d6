import subprocess
import sys


def test_serving_loads_no_library_before_it_is_needed():
    heavy = "{'httpx', 'jwt', 'cryptography', 'prometheus_client', 'wrapper.rationale'}"
    program = f"import sys, wrapper.runner.app; print(*sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []
