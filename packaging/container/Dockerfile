# The tool and the demo. Build it from the top of the source:
#
#     docker build -f packaging/container/Dockerfile -t shmbloom .
#
# This file has not been built. docs/systems.md says what has been run instead.
FROM debian:13-slim

WORKDIR /srv/shmbloom
COPY . .
RUN tools/dev build \
    && meson install -C build \
    && ldconfig \
    && install -m 0755 build/tools/dev.d/demo/shmbloom-demo /usr/local/bin/ \
    && install -D -m 0644 packaging/container/shmbloom.conf /etc/shmbloom/demo.conf \
    && rm -rf build /var/lib/apt/lists/*

# serve keeps here what must outlive the container.
RUN useradd --system --user-group shmbloom \
    && install -d -o shmbloom -g shmbloom -m 0700 /var/lib/shmbloom
ENV STATE_DIRECTORY=/var/lib/shmbloom
USER shmbloom
WORKDIR /var/lib/shmbloom
CMD ["shmbloom-demo", "/usr/local/bin/shmbloom"]
