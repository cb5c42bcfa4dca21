ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/install-dependencies scripts/
RUN scripts/install-dependencies --packaging
COPY . .
# Such as -DFITD_PORTABLE=ON.
ARG CMAKE_FLAGS=
RUN cmake -S . -B build -G Ninja ${CMAKE_FLAGS} \
 && cmake --build build --parallel "$(nproc)" \
 && cpack --config build/CPackConfig.cmake -B build/packages

# Apache Arrow would take the image past 200 MB, so only `--target arrow` reads Parquet.
FROM build AS build-arrow
COPY --from=mambaorg/micromamba:2.3.3 /bin/micromamba /usr/local/bin/
RUN scripts/install-dependencies \
 && cmake -S . -B build \
 && cmake --build build --target fitd-arrow \
 && cmake --install build --component arrow --prefix /arrow --strip

FROM ${BASE} AS plain
RUN --mount=type=bind,from=build,source=/src/build/packages,target=/packages \
    apt-get update \
 && apt-get install -y --no-install-recommends /packages/fitd_*.deb /packages/libfitd-runtime_*.deb \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-log-init --home-dir /data --shell /usr/sbin/nologin fitd \
 && install -d -o fitd -g fitd /data
USER 10001:10001
ENV FITD_DATA_DIR=/data FITD_LISTEN=0.0.0.0:50051 FITD_HTTP_LISTEN=0.0.0.0:8051
VOLUME /data
EXPOSE 50051 8051
HEALTHCHECK --interval=10s --timeout=5s CMD ["fitctl", "health"]
ENTRYPOINT ["fitd"]

FROM plain AS arrow
COPY --from=build-arrow /arrow /usr

FROM plain
