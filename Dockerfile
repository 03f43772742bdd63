FROM debian:12 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates /packages/*.deb && \
    rm -rf /var/lib/apt/lists/* && \
    groupadd --gid 10001 brood && useradd --uid 10001 --gid brood brood && \
    install --directory --owner brood --group brood --mode 700 /var/lib/brood
USER 10001:10001
ENV BROOD_DATA=/var/lib/brood BROOD_PG=0.0.0.0:5433 BROOD_HTTP=0.0.0.0:8433
VOLUME /var/lib/brood
EXPOSE 5433 7433 8433
ENTRYPOINT ["brood"]
CMD ["serve"]
