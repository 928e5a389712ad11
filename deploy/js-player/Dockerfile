# docker compose build && docker build -t js-player deploy/js-player
FROM cogpit-player
# Only root may install. A seat never runs as root, whatever this says.
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends nodejs && rm -rf /var/lib/apt/lists
COPY bot.js /bot/
CMD ["cogpit-player", "--lines", "node", "/bot/bot.js"]
