FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/hookdeck-mcp \
 && /opt/hookdeck-mcp/bin/pip install --no-cache-dir -c /source/requirements-dev.txt "/source[all]"

FROM python:3.11-slim
COPY --from=build /opt/hookdeck-mcp /opt/hookdeck-mcp
RUN useradd --uid 10001 --create-home hookdeck
USER 10001
ENV PATH=/opt/hookdeck-mcp/bin:$PATH
EXPOSE 8000
# It refuses to start on this address without HOOKDECK_MCP_TOKEN or --caller-keys.
ENTRYPOINT ["hookdeck-mcp", "--http", "--stateless", "--host", "0.0.0.0"]
