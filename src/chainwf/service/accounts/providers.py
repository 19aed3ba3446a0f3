"""Ask an OpenID Connect provider who somebody is, by the code flow with PKCE."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx

from chainwf.core.errors import invalid
from chainwf.service.accounts.outsiders import GroupRule, Outsider, rules_of
from chainwf.service.refusals import NotSignedIn

_PATIENCE_SECONDS = 10
_SKEW_SECONDS = 60
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]

Claims = Mapping[str, Any]


@dataclass(frozen=True)
class Provider:
    issuer: str
    client: str
    secret: str | None = field(repr=False)
    rules: tuple[GroupRule, ...]
    groups_claim: str
    scopes: str | None

    @classmethod
    def configured(cls) -> "Provider | None":
        issuer, client, secret, groups, claim, scopes = (
            os.environ.get(f"CHAINWF_OIDC_{name}") or None
            for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "GROUPS", "GROUPS_CLAIM", "SCOPES")
        )
        if not (issuer or client):
            return None
        if not (issuer and client and issuer.startswith(("https://", "http://"))):
            raise invalid("single sign-on needs the provider's URL in CHAINWF_OIDC_ISSUER, and CHAINWF_OIDC_CLIENT_ID")
        return cls(issuer, client, secret, rules_of(groups or ""), claim or "groups", scopes)

    def facts(self) -> Claims:
        """What the provider says of itself."""
        with _reporting():
            found: Claims = _fetched(f"{self.issuer.rstrip('/')}/.well-known/openid-configuration")
            if found["issuer"].rstrip("/") != self.issuer.rstrip("/"):
                raise ValueError(f"it calls itself {found['issuer']}")
        return found

    def start(self, back: str) -> tuple[str, dict[str, str]]:
        """Where to send a browser, and what only that browser may bring `back`."""
        facts, errand = self.facts(), {name: secrets.token_urlsafe(48) for name in ("state", "nonce", "code_verifier")}
        scopes = self.scopes or "openid profile email" + " groups" * ("groups" in facts.get("scopes_supported", ()))
        with _reporting(), self._session(facts, back) as session:
            return session.create_authorization_url(facts["authorization_endpoint"], scope=scopes, **errand)[0], errand

    def finish(self, back: str, code: str, errand: Mapping[str, str]) -> Outsider:
        facts = self.facts()
        with _reporting(), self._session(facts, back) as session:
            tokens = session.fetch_token(facts["token_endpoint"], code=code, code_verifier=errand["code_verifier"])
            claims = self._verified(tokens["id_token"], facts, errand["nonce"])
            if "userinfo_endpoint" in facts and not {self.groups_claim, "preferred_username"} <= claims.keys():
                more = session.get(facts["userinfo_endpoint"]).raise_for_status().json()
                claims = {**more, **claims} if more.get("sub") == claims["sub"] else claims
        groups = claims.get(self.groups_claim) or []
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return Outsider(
            f"{facts['issuer']} {claims['sub']}", str(name), [groups] if isinstance(groups, str) else groups
        )

    def _session(self, facts: Claims, back: str) -> Any:
        from authlib.integrations.httpx_client import OAuth2Client

        methods = facts.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        method = "client_secret_basic" if "client_secret_basic" in methods else "client_secret_post"
        options: Claims = {"redirect_uri": back, "code_challenge_method": "S256", "timeout": _PATIENCE_SECONDS}
        return OAuth2Client(self.client, self.secret, method if self.secret else "none", **options)

    def _verified(self, token: str, facts: Claims, nonce: str) -> Claims:
        from joserfc import jwk, jwt

        claims = jwt.decode(token, jwk.KeySet.import_key_set(_fetched(facts["jwks_uri"])), _ALGORITHMS).claims
        values = {"iss": facts["issuer"], "aud": self.client, "nonce": nonce}
        wanted: dict[str, Any] = {name: {"essential": True, "value": value} for name, value in values.items()}
        wanted |= {"sub": {"essential": True}, "exp": {"essential": True}, "azp": {"value": self.client}}
        jwt.JWTClaimsRegistry(leeway=_SKEW_SECONDS, **wanted).validate(claims)
        return claims


def _fetched(url: str) -> Any:
    return httpx.get(url, timeout=_PATIENCE_SECONDS).raise_for_status().json()


@contextmanager
def _reporting() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        yield
    except (AuthlibBaseError, JoseError, httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        cause = f"its answer lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise NotSignedIn(f"the provider of single sign-on cannot be used: {cause[:300]}") from None
