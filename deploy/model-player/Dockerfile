# docker compose build && docker build -t model-player deploy/model-player
FROM cogpit-player
COPY bot.py /bot/
CMD ["python", "/bot/bot.py"]
