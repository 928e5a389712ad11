# Adds a game's package to the image `cogpit`. The result serves as the referee and as every seat.
#   docker build --tag IMAGE --file deploy/game.Dockerfile FOLDER_OF_THE_PACKAGE
FROM cogpit AS package
USER root
COPY . /package
RUN pip wheel --quiet --no-deps --wheel-dir /wheels /package

# Seats run this image, so it gets only the wheel. The folder may also have a .env, or matches with their seeds.
FROM cogpit
USER root
COPY --from=package /wheels /wheels
RUN pip install --quiet /wheels/*.whl
USER 65534:65534
