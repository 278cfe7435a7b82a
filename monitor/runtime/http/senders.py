"""Read the body of a request with articles, and establish which brands its sender speaks for."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import Mapping

from fastapi import HTTPException, Request

from monitor.brands import BrandSet
from monitor.infra import limits, signatures
from monitor.intake.validate import named_brand
from monitor.newsroom.web.access import Access
from monitor.newsroom.web.callers import Scope
from monitor.settings import Settings

_READ_SECONDS = 60
_UNPROVED_BYTES = 256_000


class Senders:
    """A sender proves itself as any caller does, or by signing the body with a brand's secret."""

    def __init__(self, settings: Settings, access: Access) -> None:
        self._access, self._named_brands = access, settings.brands
        self._secrets = {
            name: brand.signing_secret.get_secret_value()
            for name, brand in settings.all_brands.items()
            if brand.signing_secret
        }

    async def read_body(self, request: Request, scope: Scope) -> tuple[bytes, BrandSet]:
        """With the brands that its sender speaks for. A signature stands in for a key of its secret's brand."""
        caller = await asyncio.to_thread(self._access.caller, request)
        signed = {name: signatures.Signature(secret, request.headers) for name, secret in self._secrets.items()}
        # With no token anyone may check, and a signature is then needed only to say for which brand.
        is_anyone = self._access.is_open and not (caller and caller.proven_id)
        has_signature = bool(self._named_brands) and any(signature.is_plausible for signature in signed.values())
        if signed and (not caller or (is_anyone and (scope == "revisions" or has_signature))):
            body, brand = await _body(request, signed)
            return body, BrandSet(frozenset([brand]))
        brands = (await asyncio.to_thread(self._access.require, request, scope)).brands(scope)
        return (await _body(request, {}))[0], brands

    def brand(self, brands: BrandSet, named: object) -> str | None:
        """Which of a sender's `brands` its request is for. None where it speaks for all, and names none."""
        if not (named and self._named_brands):
            return min(brands.names) if brands.names else None
        if (brand := named_brand(named, None, self._named_brands)) not in brands:
            raise HTTPException(403, "that brand is not one of yours")
        return brand


async def _body(request: Request, signed: Mapping[str, signatures.Signature]) -> tuple[bytes, str]:
    """With the brand whose signature it has, if it needs one. Until that is proved, a large body waits on the disk."""
    too_large = HTTPException(413, f"the request is over the limit of {limits.DOCUMENT_BYTES:,} bytes")
    unsigned = HTTPException(401, "the signature is missing, wrong or over five minutes old")
    if not all(signature.is_plausible for signature in signed.values()):
        raise unsigned
    if int(request.headers.get("content-length") or 0) > limits.DOCUMENT_BYTES:
        raise too_large
    with tempfile.SpooledTemporaryFile(_UNPROVED_BYTES if signed else 0) as body:
        try:
            async with asyncio.timeout(_READ_SECONDS):
                async for chunk in request.stream():
                    body.write(chunk)
                    for signature in signed.values():
                        signature.update(chunk)
                    if body.tell() > limits.DOCUMENT_BYTES:
                        raise too_large
        except TimeoutError:
            raise HTTPException(408, f"the request did not arrive in {_READ_SECONDS} s") from None
        brand = next((name for name, signature in signed.items() if signature.is_valid()), "")
        if signed and not brand:
            raise unsigned
        body.seek(0)
        return body.read(), brand
