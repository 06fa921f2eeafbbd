"""Asks the API server whom to trust, before the certificate service can say so itself."""

import http.client
import json
import ssl
from contextlib import closing
from typing import NamedTuple

from trimtab._keys import check_authorities
from trimtab._settings import Settings
from trimtab._tls import TlsError

_TIMEOUT_SECONDS = 5.0
# Twice what a ConfigMap may hold.
_MAX_BYTES = 2 << 20


class FirstTrust(NamedTuple):
    """The data of the ConfigMap trimtab-trust."""

    authorities: bytes
    trust_domain: str


def read_first_trust(settings: Settings) -> FirstTrust:
    """Raises TlsError if the ConfigMap is out of reach or unusable."""
    what = f"the ConfigMap {settings.namespace}/trimtab-trust"
    try:
        status, body = _get(settings, f"/api/v1/namespaces/{settings.namespace}/configmaps/trimtab-trust")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise TlsError(f"cannot read {what} from {settings.api_host}: {error}") from None
    if status != http.client.OK:
        hint = ". Is Trimtab installed in that namespace (TRIMTAB_SUITE_NAMESPACE)?"
        absent = status in (http.client.FORBIDDEN, http.client.NOT_FOUND)
        raise TlsError(f"cannot read {what}: HTTP {status}{hint if absent else ''}")
    try:
        data = json.loads(body)["data"]
        authorities, trust_domain = data["ca.crt"], data["trustDomain"]
    except (ValueError, LookupError, TypeError):
        authorities = trust_domain = None
    if not (isinstance(authorities, str) and isinstance(trust_domain, str) and trust_domain):
        raise TlsError(f"{what} lacks ca.crt or trustDomain")
    return FirstTrust(check_authorities(authorities, f"ca.crt in {what}"), trust_domain)


def _get(settings: Settings, path: str) -> tuple[int, bytes]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authorities = settings.account_dir / "ca.crt"
    try:
        context.load_verify_locations(authorities)
    except OSError as error:
        raise TlsError(f"cannot load {authorities} (TRIMTAB_ACCOUNT_DIR): {error}") from None
    # Not urllib, which would hand the token to a proxy or to the target of a redirect.
    connection = http.client.HTTPSConnection(
        settings.api_host, settings.api_port, timeout=_TIMEOUT_SECONDS, context=context
    )
    with closing(connection):
        connection.request("GET", path, headers={"Authorization": f"Bearer {settings.api_token()}"})
        with connection.getresponse() as response:
            return response.status, response.read(_MAX_BYTES)
