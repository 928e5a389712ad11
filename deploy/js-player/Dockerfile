# docker compose build && docker build -t js-player deploy/js-player
FROM cogpit-player
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends nodejs && rm -rf /var/lib/apt/lists
USER 65534:65534
COPY bot.js /bot/
CMD ["cogpit-player", "--lines", "node", "/bot/bot.js"]
