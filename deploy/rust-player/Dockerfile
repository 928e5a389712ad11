# From the root of the checkout: docker build -t rust-player -f deploy/rust-player/Dockerfile .
FROM rust:1-slim-bookworm AS build
COPY proto/cogpit_proto/v1 /src/proto/cogpit_proto/v1
COPY deploy/rust-player /src/deploy/rust-player
RUN cargo install --path /src/deploy/rust-player --root /out

FROM debian:bookworm-slim
COPY --from=build /out/bin/rust-player /bin/
CMD ["rust-player"]
