# The image, and the slow checks of what ships. They keep their downloads in DEPLOY_CACHE.
DEPLOY_CACHE ?= $(HOME)/.cache/ccw-deploy
DOCKER ?= docker
IMAGE ?= ccw
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' wrapper/__init__.py)
CHECK := DEPLOY_CACHE='$(DEPLOY_CACHE)' $(BIN)/pytest -v

.PHONY: image check-image check-chart check-install

image:
	$(DOCKER) build --tag $(IMAGE):$(VERSION) --label org.opencontainers.image.version=$(VERSION) .

check-image: $(VENV)/.dev
	deploy/checks/build-image.sh '$(DEPLOY_CACHE)' localhost/ccw:$(VERSION)
	$(CHECK) deploy/checks/image.py

check-chart: $(VENV)/.dev $(DEPLOY_CACHE)/tools/bin/helm $(DEPLOY_CACHE)/debian/usr/bin/promtool
	$(CHECK) deploy/checks/chart.py

check-install: $(VENV)/.dev
	deploy/checks/install.sh '$(DEPLOY_CACHE)' $(BIN)/python
	$(CHECK) deploy/checks/installed.py

$(DEPLOY_CACHE)/tools/bin/helm:
	micromamba create --yes --quiet --prefix '$(DEPLOY_CACHE)/tools' --channel conda-forge \
		etcd kubernetes-client kubernetes-helm kubernetes-server

# conda-forge's prometheus has no promtool. Debian's is only unpacked, because installing it starts a server.
$(DEPLOY_CACHE)/debian/usr/bin/promtool:
	mkdir -p '$(DEPLOY_CACHE)/debian'
	apt-get update -qq
	cd '$(DEPLOY_CACHE)/debian' && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } \
		&& dpkg-deb --extract prom*.deb . && rm prom*.deb
