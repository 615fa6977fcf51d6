# The image, and the slow checks of what ships. They keep their downloads in DEPLOY_CACHE.
DEPLOY_CACHE ?= $(HOME)/.cache/ccw-deploy
DOCKER ?= docker
IMAGE ?= ccw
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' wrapper/__init__.py)
CHECK := DEPLOY_CACHE='$(DEPLOY_CACHE)' $(BIN)/pytest -v
UV := $(BIN)/uv --system-certs
FLOORS := $(DEPLOY_CACHE)/floors
FLOOR_TESTS := tests/api/test_auth.py tests/sinks/test_callbacks.py tests/api/test_connections.py \
	tests/api/test_server.py tests/api/test_tls.py \
	tests/test_libraries.py tests/sinks/test_networks.py tests/terminal/test_reaper.py \
	tests/e2e/test_stream.py tests/cli/test_commands.py tests/text/test_pretty.py tests/redact/known/test_sources.py \
	tests/transcript/parse/test_damage.py tests/base/test_watch.py

.PHONY: image check-image check-chart check-cluster check-install check-floors check-darwin check-traces check-dashboard check-temporal check-model

image:
	$(DOCKER) build --tag $(IMAGE):$(VERSION) --label org.opencontainers.image.version=$(VERSION) .

check-image: $(VENV)/.dev
	deploy/checks/build-image.sh '$(DEPLOY_CACHE)' localhost/ccw:$(VERSION)
	$(CHECK) deploy/checks/image.py

check-chart: $(VENV)/.dev $(DEPLOY_CACHE)/tools/bin/helm $(DEPLOY_CACHE)/debian/usr/bin/promtool
	$(CHECK) deploy/checks/chart.py

CLUSTER_TASKS ?= 50
check-cluster: $(VENV)/.dev $(addprefix $(DEPLOY_CACHE)/,tools/bin/kubelet seaweedfs/bin/weed node-root/usr/bin/containerd)
	deploy/checks/build-image.sh '$(DEPLOY_CACHE)' localhost/ccw:$(VERSION)
	TASKS=$(CLUSTER_TASKS) SEED=$(SEED) $(CHECK) -s --timeout 1800 deploy/checks/cluster.py

check-install: $(VENV)/.dev
	deploy/checks/install.sh '$(DEPLOY_CACHE)' $(BIN)/python
	$(CHECK) deploy/checks/installed.py

# The tests that use the libraries most, on the lowest version of each that pyproject.toml allows.
check-floors: $(VENV)/.dev
	$(UV) venv --quiet --clear --python $(BIN)/python '$(FLOORS)'
	$(UV) pip compile --quiet --python '$(FLOORS)' --resolution lowest-direct --no-deps pyproject.toml > '$(FLOORS)/lowest.txt'
	$(UV) pip install --quiet --python '$(FLOORS)' --constraint '$(FLOORS)/lowest.txt' \
		--editable . $(shell $(BIN)/pip freeze | grep -i -E '^(hypothesis|pytest|pytest-timeout|pytest-xdist|standardwebhooks|watchfiles)==')
	$(UV) pip install --quiet --python '$(FLOORS)' --no-deps $(shell $(BIN)/pip freeze | grep -i '^claude.agent.sdk==')
	'$(FLOORS)/bin/pytest' -q -n 3 -m 'not slow' $(FLOOR_TESTS)

# The types hold for macOS, and both kinds of Mac get the same versions whether or not they can compile.
check-darwin: $(VENV)/.dev
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	for cpu in x86_64 aarch64; do \
		resolve="$(UV) pip compile --quiet --no-header --python-platform $$cpu-apple-darwin pyproject.toml"; \
		any=$$($$resolve) && test "$$any" = "$$($$resolve --only-binary :all:)" || exit 1; \
	done

check-traces: $(VENV)/.dev $(DEPLOY_CACHE)/phoenix/bin/phoenix
	$(CHECK) --timeout 600 deploy/checks/traces.py

check-dashboard: $(VENV)/.dev $(DEPLOY_CACHE)/prometheus/bin/prometheus
	$(CHECK) --timeout 600 deploy/checks/dashboard.py

TASKS ?= 100
SESSIONS ?= 5
SEED ?= 1
check-temporal: $(VENV)/.dev $(DEPLOY_CACHE)/temporal/bin/temporal
	$(BIN)/pip install --quiet 'temporalio>=1.38'
	TASKS=$(TASKS) SESSIONS=$(SESSIONS) SEED=$(SEED) $(CHECK) -s --timeout 1800 deploy/checks/temporal.py

check-model: $(VENV)/.dev $(addprefix $(DEPLOY_CACHE)/,llama/bin/llama-server smollm2.gguf litellm/bin/litellm)
	$(CHECK) --timeout 600 deploy/checks/model.py

# From 1.35 on, a kubelet refuses cgroup v1.
$(DEPLOY_CACHE)/tools/bin/helm $(DEPLOY_CACHE)/tools/bin/kubelet &:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/tools' --channel conda-forge \
		etcd kubernetes-client=1.34 kubernetes-helm kubernetes-node=1.34 kubernetes-server=1.34

$(DEPLOY_CACHE)/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/seaweedfs' --channel conda-forge seaweedfs

# The node has a root folder of its own, so that nothing is installed or started on this machine.
$(DEPLOY_CACHE)/node-root/usr/bin/containerd:
	command -v mmdebstrap || { apt-get update -qq && apt-get install -qq --yes mmdebstrap; }
	unshare --mount mmdebstrap --quiet --variant=minbase --dpkgopt=force-unsafe-io \
		--include=containerd,containernetworking-plugins,iproute2,iptables,mount,runc,tini \
		trixie '$(DEPLOY_CACHE)/node-root'

# conda-forge's prometheus has no promtool. Debian's is only unpacked, because installing it starts a server.
$(DEPLOY_CACHE)/debian/usr/bin/promtool:
	mkdir -p '$(DEPLOY_CACHE)/debian'
	apt-get update -qq
	cd '$(DEPLOY_CACHE)/debian' && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } \
		&& dpkg-deb --extract prom*.deb . && rm prom*.deb

# This Phoenix imports a class that version 1.46 of the SDK has dropped.
$(DEPLOY_CACHE)/phoenix/bin/phoenix:
	$(PYTHON) -m venv '$(DEPLOY_CACHE)/phoenix'
	'$(DEPLOY_CACHE)/phoenix/bin/pip' install --quiet arize-phoenix==20.26.1 'opentelemetry-sdk<1.46'

$(DEPLOY_CACHE)/prometheus/bin/prometheus:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/prometheus' --channel conda-forge prometheus

$(DEPLOY_CACHE)/temporal/bin/temporal:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/temporal' --channel conda-forge temporalio-cli

$(DEPLOY_CACHE)/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/llama' --channel conda-forge 'llama.cpp=*=cpu*'

$(DEPLOY_CACHE)/smollm2.gguf:
	$(PYTHON) -m venv '$(DEPLOY_CACHE)/converter'
	'$(DEPLOY_CACHE)/converter/bin/pip' install --quiet gguf==0.19.0 huggingface-hub ml-dtypes safetensors sentencepiece
	'$(DEPLOY_CACHE)/converter/bin/python' deploy/checks/model_weights.py '$@'

$(DEPLOY_CACHE)/litellm/bin/litellm:
	$(PYTHON) -m venv '$(DEPLOY_CACHE)/litellm'
	'$(DEPLOY_CACHE)/litellm/bin/pip' install --quiet 'litellm[proxy]==1.108.36'
