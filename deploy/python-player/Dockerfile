# docker compose build && docker build -t python-player deploy/python-player
FROM cogpit-player
COPY bot.py /bot/
CMD ["python", "/bot/bot.py"]
