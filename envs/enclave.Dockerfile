# The image of a nitro target. teecost fills root/ with the host's own files, and adds the CMD,
# which starts /teecost-agent. nitro-cli rejects an image without any ENV.
FROM scratch
COPY root/ /
ENV LC_ALL=C
