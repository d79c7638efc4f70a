# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends ffmpeg fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*

# For ROADIE_TUNNEL=cloudflare.
COPY --from=cloudflare/cloudflared:latest /usr/local/bin/cloudflared /usr/local/bin/

COPY . /src
RUN pip install --no-cache-dir /src \
    && install -m 755 /src/deploy/run-role /usr/local/bin/

# The library's owner, since NFS and bind mounts go by number.
ARG PUID=1000
ARG PGID=1000
RUN groupadd --non-unique --gid "$PGID" roadie \
    && useradd --non-unique --uid "$PUID" --gid "$PGID" --create-home roadie \
    && install -d -o roadie -g roadie /state

USER roadie
WORKDIR /home/roadie
ENV ROADIE_DATA_DIR=/data ROADIE_STATE_DIR=/state
CMD ["roadie", "--help"]
