FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE app.yml ./
COPY checks checks
COPY app app
RUN python -m venv /opt/crossgate
RUN /opt/crossgate/bin/pip install --no-cache-dir --constraint requirements.lock '.[postgres,engines]'

FROM python:3.11-slim
RUN useradd --system --uid 10001 --home-dir /data crossgate && install -d -o crossgate -m 700 /data
COPY --from=build /opt/crossgate /opt/crossgate
ENV PATH=/opt/crossgate/bin:$PATH CROSSGATE_HOST=0.0.0.0 CROSSGATE_PORT=8080
USER 10001
# The SQLite file and the stored credentials are kept in the working folder.
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
  CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', os.environ['CROSSGATE_PORT'], timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["crossgate"]
CMD ["serve"]
