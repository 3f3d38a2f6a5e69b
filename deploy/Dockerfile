# From the project's root: docker build -f deploy/Dockerfile -t doorbuster .
FROM rust:1.100-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p doorbuster

FROM debian:trixie-slim
# The certificates are for Stripe and webhooks, and curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/doorbuster /usr/local/bin/
USER 65534:65534
ENV DOORBUSTER_LISTEN=0.0.0.0:3000
EXPOSE 3000
HEALTHCHECK --interval=10s CMD ["curl", "-fsS", "http://127.0.0.1:3000/readyz"]
ENTRYPOINT ["doorbuster"]
CMD ["serve"]
