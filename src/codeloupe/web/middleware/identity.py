"""Who is asking? The service decides what they may see."""

import base64
import ipaddress
from collections.abc import Mapping
from hashlib import sha256

from codeloupe.errors import UsageError
from codeloupe.service import Caller
from codeloupe.settings import Settings
from codeloupe.text.decoding import compose

SHORTEST_TOKEN = 16
"""Nothing slows down guessing, so a token must be too long to guess."""


class Rules:
    def __init__(self, settings: Settings) -> None:
        self._access = access = settings.access
        self._user_header = (access.user_header or "").encode()
        self.secrets = [secret.reveal() for secret in access.secrets]
        # Looked up by digest, so that the time taken tells nothing of a secret.
        self._tokens: dict[bytes, Caller] = {}
        for token, given, secret in zip(access.tokens, access.secrets, self.secrets, strict=True):
            if len(secret) < SHORTEST_TOKEN or not all("!" <= character <= "~" for character in secret):
                message = f"{given.key} must be at least {SHORTEST_TOKEN} ASCII characters, with no spaces"
                raise UsageError(message, hint="`openssl rand -hex 24` makes one.")
            if (digest := sha256(secret.encode()).digest()) in self._tokens:
                raise UsageError(f"{given.key} is the same as another token's")
            self._tokens[digest] = Caller(token.name, token.admin)

    def admit(self, headers: Mapping[bytes, bytes], peer: str) -> Caller | None:
        """`None` if the request must say who it is from, or has said it wrongly."""
        authorization = headers.get(b"authorization")
        if authorization and (holder := self._tokens.get(sha256(_token_in(authorization)).digest())):
            return holder
        if (name := headers.get(self._user_header)) and self.is_trusted_proxy(peer):
            # A header that came twice has a comma, and one of the two is not the proxy's.
            return None if b"," in name else Caller(compose(name.decode(errors="replace")))
        # A mistyped token must not quietly see less. Where readers have no tokens, credentials are a proxy's affair.
        if authorization and self._access.has_reader_tokens:
            return None
        return Caller() if self._access.admits_anonymous else None

    def is_trusted_proxy(self, peer: str) -> bool:
        try:
            address = ipaddress.ip_address(peer)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._access.trusted_proxies)


def _token_in(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""
