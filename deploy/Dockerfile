# Two images: `cogpit-player` has the players, and `cogpit`, the last stage, has the referee too.
# It suits the classic builder as well: no --mount, no heredocs, and few steps, since each can take seconds.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS libraries
ENV PATH=/opt/cogpit/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
WORKDIR /work
EXPOSE 50051
CMD ["cogpit-player"]
COPY requirements/player.txt /src/requirements/
RUN python -m venv /opt/cogpit && pip install --quiet -r /src/requirements/player.txt && chmod 1777 /work \
 && for game in bullwhip firm collab-cooking; do ln -s /opt/cogpit/bin/cogpit-player /bin/$game-player; done

FROM libraries AS cogpit-player
COPY pyproject.toml LICENSE proto baselines player /src/
# The wheel takes whichever of its packages are in place. Its other files need only exist.
RUN cd /src && for part in proto baselines player; do mkdir $part && mv cogpit_$part $part; done \
 && mkdir deploy && touch README.md deploy/Dockerfile requirements/runtime.txt \
 && pip install --quiet --no-deps --no-build-isolation /src && rm /opt/cogpit/bin/cogpit
USER 65534:65534

FROM libraries AS cogpit
COPY requirements/runtime.txt /src/requirements/
RUN pip install --quiet -r /src/requirements/runtime.txt
COPY . /src
RUN pip install --quiet --no-deps --no-build-isolation /src
USER 65534:65534
