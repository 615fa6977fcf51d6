# Any Debian 13 with apt will do.
ARG BASE=debian:trixie-slim


FROM ${BASE} AS claude
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
ARG CLAUDE_CODE_VERSION=2.1.358
# The package for one platform holds the whole program, which needs no Node.js.
WORKDIR /download
RUN npm pack --silent "@anthropic-ai/claude-code-linux-$(node -p process.arch)@${CLAUDE_CODE_VERSION}" \
    && tar --extract --no-same-owner --file ./*.tgz \
    && install package/claude /claude \
    && install -D --mode 644 --target-directory /notices/claude-code package/LICENSE*


FROM ${BASE} AS system
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git procps python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /home/agent --shell /bin/bash agent \
    # Any uid can write to these, and git accepts a workspace that another user owns.
    && install --directory --mode 1777 /home/agent /workspace \
    && git config --system --add safe.directory /workspace \
    && git config --system --add safe.directory '/workspace/*'


FROM system AS ccw
RUN apt-get update && apt-get install --yes --no-install-recommends python3-pip
COPY pyproject.toml README.md /source/
COPY wrapper /source/wrapper
# Linux closes /proc/PID/environ for a program that its user may run but not read. So the secrets in the
# container's environment cannot be read from a health check, or from a `ccw` that an operator starts.
RUN python3 -m venv --copies --without-pip /opt/ccw \
    && python3 -m pip --python /opt/ccw/bin/python install --no-cache-dir '/source[backup,otel]' \
    && find /opt/ccw/bin -name 'python?*' -exec ln --symbolic --force python {} \; \
    && chmod 0711 /opt/ccw/bin/python \
    && install --directory /links && ln --symbolic /opt/ccw/bin/ccw /links/ccw
COPY deploy/healthcheck.py /opt/ccw/


FROM system
COPY --from=claude /claude /usr/local/bin/claude
COPY --from=claude /notices /usr/share/doc
COPY --from=ccw /opt/ccw /opt/ccw
COPY --from=ccw /links /usr/local/bin
ENV CCW_UNATTENDED=true \
    CCW_HTTP_ADDR=[::]:8080 \
    DISABLE_AUTOUPDATER=1 \
    HOME=/home/agent \
    LANG=C.UTF-8 \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    SHELL=/bin/bash
USER 10001:10001
WORKDIR /workspace
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["/opt/ccw/bin/python", "-I", "/opt/ccw/healthcheck.py"]
# ccw takes its own secrets out of the environment and then makes way for tini, so PID 1 never holds them.
ENTRYPOINT ["ccw", "run"]
CMD []
