"""What a process presents and trusts at one moment."""

from dataclasses import dataclass, field

import grpc


@dataclass(frozen=True)
class Credentials:
    """One state of an `Identity`. It never changes: the next one replaces it.

    Attributes:
        key: The private key, as PEM.
        chain: Its certificate and then any intermediate authorities, as PEM.
        trust: The authorities to trust, as PEM.
        lineage: Changes when the authority is cut. Then close every connection.
    """

    key: bytes = field(repr=False)
    chain: bytes
    trust: bytes
    lineage: str

    def channel_credentials(self) -> grpc.ChannelCredentials:
        """Returns these as a gRPC client's credentials."""
        return grpc.ssl_channel_credentials(self.trust, self.key, self.chain)
