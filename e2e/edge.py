"""The page on gateways, with the Gateway API's own CRDs and a real Traefik."""

import http.client
import json
import os
import pathlib
import socket
import ssl

from e2e import delivery, images, pages
from e2e.delivery import SHOP, TOOLS
from e2e.machine import eventually
from e2e.node import get, kubectl
from e2e.traffic import Traffic

CRDS = pathlib.Path(os.environ["TRIMTAB_GATEWAY_API"]) / "config/crd/standard"


def route_through_traefik(cli):
    def use_our_traefik(configuration):
        # There is no load balancer here.
        configuration["dataPlane"]["serviceType"] = "ClusterIP"
        pod = configuration["dataPlane"]["template"]["spec"]
        pod["containers"][0] |= {"image": images.NGINX, "command": [str(TOOLS / "bin/traefik")]}
        delivery.borrow(pod, TOOLS)

    pages.adapt_profile(cli, "traefik", "GatewayConfiguration", use_our_traefik)
    kubectl("apply", "--server-side", "--filename", CRDS)
    kubectl("wait", "--for=condition=Established", "crds", "--all")
    address = delivery.follow("".join(pages.blocks("gateways")), cli).split()[-1]

    def fetch(host="shop.example.com", tls=None):
        connection = http.client.HTTPConnection(address, timeout=10)
        if tls:
            connection.sock = tls.wrap_socket(
                socket.create_connection((address, 443), 10), server_hostname=host
            )
        try:
            connection.request("GET", "/", headers={"Host": host})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def request():
        assert fetch() == (200, b"Second")
        return True

    eventually(request)
    assert fetch("other.example.com")[0] == 404

    # A new port means new pods. Any certificate will do for it.
    traffic = Traffic("the gateway", request)
    https = {
        "name": "https",
        "protocol": "HTTPS",
        "port": 443,
        "tls": {"certificateRefs": [{"name": "edge-gateway-tls"}]},
    }
    kubectl(
        "patch",
        SHOP,
        "gateway/edge",
        "--type=json",
        f"--patch={json.dumps([{'op': 'add', 'path': '/spec/listeners/-', 'value': https}])}",
    )
    name = "edge-gateway.shop.svc"
    kubectl(
        "patch",
        SHOP,
        "httproute/site",
        "--type=json",
        f"--patch={json.dumps([{'op': 'add', 'path': '/spec/hostnames/-', 'value': name}])}",
    )
    authority = kubectl(
        "get", SHOP, "secret/edge-gateway-tls", '--template={{index .data "ca.crt" | base64decode}}'
    )
    eventually(lambda: fetch(name, ssl.create_default_context(cadata=authority)) == (200, b"Second"))
    eventually(lambda: len(get(SHOP, "pods", "--selector=trimtab.io/rollout=edge-gateway")["items"]) == 1)
    traffic.finish()
    kubectl("wait", SHOP, "--for=condition=Programmed", "gateway/edge")
    assert [each["attachedRoutes"] for each in get(SHOP, "gateway/edge")["status"]["listeners"]] == [1, 1]
