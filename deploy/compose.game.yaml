# Plays a game from another package. GAME_IMAGE is an image that was built with deploy/game.Dockerfile.
#   GAME=NAME GAME_IMAGE=IMAGE docker compose -f compose.yaml -f deploy/compose.game.yaml up
services:
  referee:
    image: ${GAME_IMAGE:?set it to the image that has your game}
    pull_policy: never
    build: !reset null
  seat0:
    image: ${SEAT0_IMAGE:-${GAME_IMAGE}}
  seat1:
    image: ${SEAT1_IMAGE:-${GAME_IMAGE}}
  seat2:
    image: ${SEAT2_IMAGE:-${GAME_IMAGE}}
  seat3:
    image: ${SEAT3_IMAGE:-${GAME_IMAGE}}
  seat4:
    image: ${SEAT4_IMAGE:-${GAME_IMAGE}}
