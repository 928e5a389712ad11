# You can use any image that serves Cogpit's protocol. This one plays a built-in program until you give it a CMD.
FROM cogpit-player
# Only root can install packages. In a match, your program never runs as root, whatever USER says.
USER root
COPY . /bot
# A build has no network, so put the wheels that you need in this folder:
#   pip download --only-binary=:all: --platform=manylinux_2_28_x86_64 --python-version=3.13 numpy
RUN find /bot -name '*.whl' -exec pip install --no-index {} +
ENV PLAYER_SCRIPTED=sterman
# CMD ["python", "/bot/bot.py"]
