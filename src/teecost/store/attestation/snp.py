"""Reads and checks an SEV-SNP attestation report, by AMD's SEV-SNP firmware ABI (56860)."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.utils import CryptographyDeprecationWarning

REPORT_BYTES, SIGNED_BYTES, NUMBER_BYTES = 0x4A0, 0x2A0, 72
POLICY, REPORT_DATA = slice(0x08, 0x10), slice(0x50, 0x90)
DEBUG_BIT = 19
# The SHA-256 of AMD's root certificate (ARK) for each generation.
ROOTS = {
    "69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd": "Milan",
    "4c6598d19c18719c5dfd4a7d335f674e5bfe1d8f800cea2cf270c10d103db2f1": "Genoa",
    "1f084161a44bb6d93778a904877d4819cafa5d05ef4193b2ded9dd9c73dd3f6a": "Turin",
}
# An entry of the host's table of certificates: a GUID, and the offset and length of one.
ENTRY = struct.Struct("<16sII")


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    text: str


def read_certificates(data: bytes) -> list[x509.Certificate]:
    """Read a file in PEM or DER. Raises `ValueError` for any other."""
    with warnings.catch_warnings():
        # AMD gives every chip's certificate the serial number 0.
        warnings.simplefilter("ignore", CryptographyDeprecationWarning)
        if b"-----BEGIN" in data:
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]


def read_table(table: bytes) -> list[x509.Certificate]:
    """Read the certificates that the host gave with a report. Its table may hold other things."""
    found = []
    for start in range(0, len(table) - ENTRY.size + 1, ENTRY.size):
        guid, offset, length = ENTRY.unpack_from(table, start)
        if not any(guid):
            break
        with suppress(ValueError):
            found += read_certificates(table[offset : offset + length])
    return found


def _has_signed(certificate: x509.Certificate, report: bytes) -> bool:
    r, s = (
        int.from_bytes(report[start : start + NUMBER_BYTES], "little")
        for start in (SIGNED_BYTES, SIGNED_BYTES + NUMBER_BYTES)
    )
    with suppress(InvalidSignature, UnsupportedAlgorithm, ValueError):
        if isinstance(key := certificate.public_key(), ec.EllipticCurvePublicKey):
            signature = utils.encode_dss_signature(r, s)
            key.verify(signature, report[:SIGNED_BYTES], ec.ECDSA(hashes.SHA384()))
            return True
    return False


def _find_issuers(
    certificate: x509.Certificate, known: list[x509.Certificate]
) -> Iterator[x509.Certificate]:
    for issuer in known:
        with suppress(InvalidSignature, UnsupportedAlgorithm, ValueError, TypeError):
            certificate.verify_directly_issued_by(issuer)
            yield issuer


def check(report: bytes, known: list[x509.Certificate]) -> list[Check]:
    """Check the signature, the chain and the policy. `known` may hold any certificates."""
    whole = len(report) == REPORT_BYTES
    chips = [one for one in known if whole and _has_signed(one, report)]
    # AMD's root signs a signing key, and that one the chip's key.
    roots = (
        ROOTS.get(root.fingerprint(hashes.SHA256()).hex())
        for chip in chips
        for signer in _find_issuers(chip, known)
        for root in _find_issuers(signer, known)
    )
    if generation := next(filter(None, roots), None):
        signature, chain = "the chip's key has signed it", f"to AMD's root for {generation}"
    elif chips:
        signature = "it fits a certificate that is not shown to be AMD's"
        chain = "it does not lead to AMD's root. Give AMD's chain with --certificates"
    else:
        signature = (
            "no certificate fits it. Either the report was changed, or the chip's certificate is "
            "missing: give it with --certificates"
        )
        chain = "no chip's certificate begins it"
    policy = int.from_bytes(report[POLICY], "little")
    debug = bool(policy >> DEBUG_BIT & 1)
    allows = "allows debugging, so the host could read the guest" if debug else "forbids debugging"
    return [
        Check("signature", bool(generation), signature),
        Check("chain", bool(generation), chain),
        Check("policy", whole and not debug, f"{policy:#x} {allows}"),
    ]
