FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -tags nomsgpack -ldflags "-s -w -X main.version=${VERSION}" -o /planwarden ./cmd/planwarden

# These are the versions that the tests run. An empty version leaves that program out.
FROM alpine:3.22 AS engines
ARG TOFU_VERSION=1.11.5
ARG TERRAFORM_VERSION=1.15.5
ARG TERRAGRUNT_VERSION=1.0.6
COPY scripts/engines.sh /
RUN sh /engines.sh /engines "tofu=${TOFU_VERSION}" "terraform=${TERRAFORM_VERSION}" "terragrunt=${TERRAGRUNT_VERSION}"

# Modules and provisioners may need ssh, and tini reaps the processes that they leave behind.
FROM alpine:3.22
RUN apk add --no-cache 'git>=2.38' ca-certificates openssh-client tini \
    && addgroup -g 10001 planwarden \
    && adduser -D -u 10001 -G planwarden -h /var/lib/planwarden planwarden \
    && chmod 0700 /var/lib/planwarden \
    && install -d -m 0700 -o planwarden -g planwarden /var/lib/planwarden-agent
COPY --from=engines /engines/ /usr/local/bin/
COPY --from=build /planwarden /usr/local/bin/planwarden
USER 10001:10001
WORKDIR /var/lib/planwarden
VOLUME /var/lib/planwarden
EXPOSE 4141
# The configuration must set `listen: :4141` and `data_dir: /var/lib/planwarden`.
# tini signals only planwarden, so running applies can finish when the container is stopped.
# For an agent, give the command `agent --config FILE`.
ENTRYPOINT ["/sbin/tini", "--", "planwarden"]
CMD ["serve", "--config", "/etc/planwarden/planwarden.yaml"]
