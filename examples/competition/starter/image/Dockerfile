# Any image that serves the protocol will do. This one plays a baseline; put your own program in its place.
FROM cogpit
ENV PLAYER_SCRIPTED=sterman
