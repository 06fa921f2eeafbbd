"""A stand-in for the certificate service, whose rotations a test drives by hand."""

import hashlib
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import grpc
from cryptography import x509

from api_server import NAMESPACE, ApiServer
from authority import Authority, new_key, trust
from client import TIMEOUT
from trimtab.certificates.v1 import certificates_pb2 as pb

TRUST_DOMAIN = "example.org"
ORCHESTRATOR = f"spiffe://{TRUST_DOMAIN}/ns/{NAMESPACE}/sa/trimtab-orchestrator"


class Suite:
    def __init__(self, folder):
        self.folder = folder
        self.authority = Authority()
        self.api = ApiServer(folder)
        self.token_file = folder / "trimtab-token"
        self.token_file.write_text("first\n")
        # Long, so that only news makes a client act, unless a test says otherwise.
        self.renew_after = self.repeat_after = 3600
        # By method: the status to fail with.
        self.faults = {}
        self.certifies_another_key = False
        self.on_acknowledge = lambda request: None
        self.acknowledgements, self.keys, self.tokens, self.refusals = [], [], [], []
        self.bundle = pb.Bundle()
        self._changed = threading.Condition()
        self._streams = []
        self.publish(self.authority)
        self.present(self.authority)

        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        methods = {
            "Issue": unary(self._issue, pb.IssueRequest.FromString),
            "Acknowledge": unary(self._acknowledge, pb.AcknowledgeRequest.FromString),
            "WatchBundle": stream(self._watch),
        }
        handler = grpc.method_handlers_generic_handler("trimtab.certificates.v1.Certificates", methods)
        options = [("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(16), [handler], options=options)
        credentials = grpc.dynamic_ssl_server_credentials(self._configure(), self._before_handshake)
        self._port = self._server.add_secure_port("127.0.0.1:0", credentials)
        self._server.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.api.__exit__()

    def stop(self):
        self._server.stop(None).wait()

    def environment(self):
        return {
            "TRIMTAB_TOKEN_FILE": str(self.token_file),
            "TRIMTAB_SUITE_NAMESPACE": NAMESPACE,
            "TRIMTAB_CERTIFICATES": f"127.0.0.1:{self._port}",
            "TRIMTAB_ACCOUNT_DIR": str(self.folder),
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self.api.server_address[1]),
        }

    def present(self, authority, name=f"trimtab-certificates.{NAMESPACE}.svc"):
        """Changes the service's own certificate."""
        self._pair = authority.key_pair(x509.DNSName(name))

    def publish(self, signer, *others, lineage="first", config_map=True, certificates=None):
        """Takes one step, and tells the watchers."""
        certificates = certificates or trust(signer, *others)
        with self._changed:
            if config_map:
                self.api.data = {"ca.crt": certificates, "trustDomain": TRUST_DOMAIN}
            self._signer = signer
            self.bundle = pb.Bundle(
                epoch=self.bundle.epoch + 1,
                certificates=certificates,
                digest=hashlib.sha256(certificates.encode()).hexdigest(),
                signer=signer.name,
                lineage=lineage,
            )
            for stream in self._streams:
                stream.put(True)

    def wait(self, condition):
        """Waits for something that a call brings about."""
        with self._changed:
            assert self._changed.wait_for(condition, TIMEOUT)

    def wait_until_loaded(self, signer=None):
        wanted = (self.bundle.epoch, self.bundle.digest, (signer or self._signer).name)
        self.wait(lambda: wanted in [(a.epoch, a.digest, a.signer) for a in self.acknowledgements])

    def wait_for_more(self, calls, count):
        total = len(calls) + count
        self.wait(lambda: len(calls) >= total)

    def _configure(self):
        self._presented = self._pair
        return grpc.ssl_server_certificate_configuration([self._presented])

    def _before_handshake(self):
        return None if self._presented is self._pair else self._configure()

    def _admit(self, method, context):
        self._changed.notify_all()
        self.tokens.append(dict(context.invocation_metadata())["authorization"])
        if fault := self.faults.get(method):
            self.refusals.append(method)
            context.abort(fault, "not now")

    def _issue(self, request, context):
        with self._changed:
            self._admit("Issue", context)
            csr = x509.load_pem_x509_csr(request.csr.encode())
            assert csr.is_signature_valid
            self.keys.append(csr.public_key())
            key = new_key().public_key() if self.certifies_another_key else csr.public_key()
            chain = self._signer.certify(key, x509.IPAddress(ip_address("127.0.0.1")))
            answer = pb.IssueResponse(chain=chain, bundle=self.bundle, renew_after_seconds=self.renew_after)
            return answer.SerializeToString()

    def _acknowledge(self, request, context):
        with self._changed:
            self._admit("Acknowledge", context)
            self.on_acknowledge(request)
            self.acknowledgements.append(request)
            answer = pb.AcknowledgeResponse(bundle=self.bundle, repeat_after_seconds=self.repeat_after)
            return answer.SerializeToString()

    def _watch(self, _, context):
        news = queue.SimpleQueue()
        with self._changed:
            self._admit("WatchBundle", context)
            self._streams.append(news)
        news.put(context.add_callback(lambda: news.put(False)))
        while news.get():
            yield pb.WatchBundleResponse(bundle=self.bundle).SerializeToString()
