# docker compose build && docker build -t perl-player deploy/perl-player
FROM cogpit-player
# Only root may install. A seat never runs as root, whatever this says.
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends perl && rm -rf /var/lib/apt/lists
COPY bot.pl /bot/
CMD ["cogpit-player", "--lines", "perl", "/bot/bot.pl"]
