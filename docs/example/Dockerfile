# From the top of the repository:
#   docker build -f docs/example/Dockerfile -t greeter .
#   docker run --rm -p 127.0.0.1:7070:7070 greeter
# It needs no added capability, and no seccomp profile but the default.

FROM debian:12 AS build
COPY . /mvx
RUN rm -rf /mvx/build && /mvx/tools/quickstart
RUN /mvx/build/bin/mvx-cc --distribute=asan -n 2 -O2 -g \
    --run-options=--on-alarm=process /mvx/docs/example/greeter.c -o /greeter

# The program carries its own monitor, so nothing else of mvx is needed here.
FROM debian:12-slim
COPY --from=build /greeter /usr/local/bin/greeter
USER nobody
EXPOSE 7070
CMD ["greeter"]
