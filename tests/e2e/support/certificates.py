"""Self-signed certificates for servers under test."""

from pathlib import Path

from .client import run


def certify(folder: Path) -> tuple[Path, Path]:
    """A certificate for 127.0.0.1 alone, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    run(
        *("openssl", "req", "-x509", "-nodes", "-subj", "/CN=far"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    return certificate, key
