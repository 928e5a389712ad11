# The referee, and both built-in players. It suits the classic builder too: no --mount, no heredocs.
ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

ENV PATH=/opt/cogpit/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
COPY requirements/runtime.txt /src/requirements/
RUN python -m venv /opt/cogpit && pip install --quiet -r /src/requirements/runtime.txt

COPY . /src
RUN pip install --quiet --no-deps --no-build-isolation /src \
 && for game in bullwhip firm collab-cooking; do ln -s /opt/cogpit/bin/cogpit-player /bin/$game-player; done

USER 65534:65534
WORKDIR /work
EXPOSE 50051
CMD ["cogpit-player"]
