# Any image that serves the protocol will do. This one plays a baseline until you give it a CMD.
FROM cogpit-player
# Only root may install. A seat never runs as root, whatever this says.
USER root
COPY . /bot
# A build has no network, so put the wheels that you need in this folder:
#   pip download --only-binary=:all: --platform=manylinux_2_28_x86_64 --python-version=3.13 numpy
RUN find /bot -name '*.whl' -exec pip install --no-index {} +
ENV PLAYER_SCRIPTED=sterman
# CMD ["python", "/bot/bot.py"]
