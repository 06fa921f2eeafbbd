"""Where a pod finds the suite, and the tokens that say who it is."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from trimtab._tls import TlsError

_OTHERWISE = (
    "To serve without the certificate service, set TRIMTAB_TLS_DIR to a folder with tls.crt, tls.key "
    "and ca.crt, or TRIMTAB_LISTEN to unix:/path"
)


def suite_namespace() -> str:
    """Returns the namespace that Trimtab is installed in."""
    return os.environ.get("TRIMTAB_SUITE_NAMESPACE") or "trimtab-system"


@dataclass(frozen=True)
class Settings:
    """What enrolment takes from the environment."""

    namespace: str
    service_name: str
    service_address: str
    token_file: Path
    account_dir: Path
    api_host: str
    api_port: int

    @classmethod
    def from_environment(cls) -> "Settings":
        """Raises TlsError for mistakes that waiting would not mend."""
        get = os.environ.get
        namespace = suite_namespace()
        name = f"trimtab-certificates.{namespace}.svc"
        port = get("KUBERNETES_SERVICE_PORT") or "443"
        if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 65536:
            raise TlsError(f"KUBERNETES_SERVICE_PORT must be a port number, not {port!r}")
        settings = cls(
            namespace=namespace,
            service_name=name,
            service_address=get("TRIMTAB_CERTIFICATES") or f"{name}:9443",
            token_file=Path(get("TRIMTAB_TOKEN_FILE") or "/var/run/trimtab/token"),
            account_dir=Path(get("TRIMTAB_ACCOUNT_DIR") or "/var/run/secrets/kubernetes.io/serviceaccount"),
            api_host=get("KUBERNETES_SERVICE_HOST", "").strip("[]"),
            api_port=int(port),
        )
        if not settings.api_host:
            raise TlsError(
                "KUBERNETES_SERVICE_HOST is not set: run in a pod that mounts a projected ServiceAccount "
                f"token for the audience trimtab. {_OTHERWISE}"
            )
        settings.service_token()
        settings.api_token()
        return settings

    def service_token(self) -> str:
        """Reads the token for the certificate service, which the kubelet keeps replacing."""
        return _read_token(
            self.token_file,
            "Mount a projected ServiceAccount token for the audience trimtab there (TRIMTAB_TOKEN_FILE)",
        )

    def api_token(self) -> str:
        """Reads the token for the API server."""
        return _read_token(
            self.account_dir / "token", "Set automountServiceAccountToken in the pod, or TRIMTAB_ACCOUNT_DIR"
        )


def _read_token(path: Path, advice: str) -> str:
    try:
        token = path.read_bytes().strip()
    except OSError as error:
        raise TlsError(f"cannot read {path}: {error.strerror}. {advice}. {_OTHERWISE}") from None
    # Otherwise the complaint about a bad header would quote the token.
    if not re.fullmatch(rb"[!-~]+", token):
        raise TlsError(f"{path} does not hold a token. {advice}. {_OTHERWISE}")
    return token.decode()
