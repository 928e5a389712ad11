# docker compose build && docker build -t perl-player deploy/perl-player
FROM cogpit-player
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends perl && rm -rf /var/lib/apt/lists
USER 65534:65534
COPY bot.pl /bot/
CMD ["cogpit-player", "--lines", "perl", "/bot/bot.pl"]
