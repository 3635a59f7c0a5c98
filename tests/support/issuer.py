"""An OAuth issuer on loopback that signs whatever a test asks for, with PyJWT."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from starlette.responses import JSONResponse

from tests.support.loopback import Served

PUBLIC_URL = "https://mcp.example.test"
AUDIENCE = f"{PUBLIC_URL}/mcp"
KEYS = {
    "RS256": rsa.generate_private_key(public_exponent=65537, key_size=2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}


def published(algorithm):
    jwk = jwt.get_algorithm_by_name(algorithm).to_jwk(KEYS[algorithm].public_key(), as_dict=True)
    return jwk | {"kid": algorithm, "use": "sig"}


class Issuer(Served):
    def __init__(self):
        super().__init__(self._answer)
        self.keys = [published(algorithm) for algorithm in KEYS]
        self.metadata = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.metadata_path = "/.well-known/openid-configuration"
        self.down = False
        self.asked = []

    @property
    def flags(self):
        return ["--oauth-issuer", self.url, "--public-url", PUBLIC_URL]

    def token(self, algorithm="RS256", key=None, **claims):
        """A good token, but for `claims`. A claim that is None is left out."""
        good = {
            "iss": self.url,
            "aud": AUDIENCE,
            "sub": "user_1",
            "client_id": "a_client",
            "exp": int(time.time()) + 600,
        }
        claims = {name: value for name, value in (good | claims).items() if value is not None}
        return jwt.encode(claims, key or KEYS[algorithm], algorithm, headers={"kid": algorithm})

    async def _answer(self, scope, receive, send):
        self.asked.append(scope["path"])
        document = {self.metadata_path: self.metadata, "/keys": {"keys": self.keys}}
        if self.down or scope["path"] not in document:
            response = JSONResponse({}, 404)
        else:
            response = JSONResponse(document[scope["path"]])
        await response(scope, receive, send)
