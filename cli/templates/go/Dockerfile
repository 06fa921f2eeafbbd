FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /reconciler .

FROM scratch
COPY --from=build /reconciler /reconciler
USER 65532
CMD ["/reconciler"]
