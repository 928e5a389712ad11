# Two images: `cogpit-player` has the players, and `cogpit`, the last stage, has the referee too.
# It suits the classic builder as well: no --mount, no heredocs.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS libraries
ENV PATH=/opt/cogpit/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
COPY requirements/player.txt /src/requirements/
RUN python -m venv /opt/cogpit && pip install --quiet -r /src/requirements/player.txt

FROM libraries AS cogpit-player
COPY pyproject.toml README.md LICENSE /src/
COPY proto /src/proto
COPY baselines /src/baselines
COPY player /src/player
# The wheel takes whichever packages are there, and needs the two files only to exist.
RUN mkdir /src/deploy && touch /src/deploy/Dockerfile /src/requirements/runtime.txt \
 && pip install --quiet --no-deps --no-build-isolation /src && rm /opt/cogpit/bin/cogpit \
 && for game in bullwhip firm collab-cooking; do ln -s /opt/cogpit/bin/cogpit-player /bin/$game-player; done
USER 65534:65534
WORKDIR /work
EXPOSE 50051
CMD ["cogpit-player"]

FROM libraries AS cogpit
COPY requirements/runtime.txt /src/requirements/
RUN pip install --quiet -r /src/requirements/runtime.txt
COPY . /src
RUN pip install --quiet --no-deps --no-build-isolation /src && install -d -m 1777 /work \
 && for game in bullwhip firm collab-cooking; do ln -s /opt/cogpit/bin/cogpit-player /bin/$game-player; done
USER 65534:65534
WORKDIR /work
EXPOSE 50051
CMD ["cogpit-player"]
