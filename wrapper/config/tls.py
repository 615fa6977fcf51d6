"""The API's certificate: checked before anything starts, and read again when its files are renewed."""

import contextlib
import ssl
from pathlib import Path

from wrapper.base.errors import SettingError


class Certificate:
    def __init__(self, cert_file: Path, key_file: Path) -> None:
        """Raises SettingError, with the cause, unless the two files can serve TLS."""
        self.cert_file = cert_file
        self.key_file = key_file
        self._loaded = self._read()
        self._check()

    def renew(self, context: ssl.SSLContext) -> None:
        """Files that are half replaced leave the certificate as it was, until the next call."""
        with contextlib.suppress(SettingError, OSError):
            present = self._read()
            if present != self._loaded:
                self._check()
                self._load_into(context)
                self._loaded = present

    def _read(self) -> tuple[bytes, bytes]:
        return _contents("CCW_TLS_CERT_FILE", self.cert_file), _contents("CCW_TLS_KEY_FILE", self.key_file)

    def _check(self) -> None:
        """OpenSSL says only "PEM lib" of either file, so the certificate is first tried alone."""
        trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            trial.load_verify_locations(self.cert_file)
        except ssl.SSLError:
            raise SettingError(f"CCW_TLS_CERT_FILE: {self.cert_file} holds no PEM certificate") from None
        try:
            self._load_into(trial)
        except ssl.SSLError as error:
            raise SettingError(self._explain(error.reason)) from None

    def _explain(self, reason: str | None) -> str:
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            return f"CCW_TLS_KEY_FILE: {self.key_file} is not the key of the first certificate"
        if reason in ("EE_KEY_TOO_SMALL", "CA_KEY_TOO_SMALL", "CA_MD_TOO_WEAK"):
            return f"CCW_TLS_CERT_FILE: OpenSSL refuses {self.cert_file} as too weak ({reason})"
        return f"CCW_TLS_KEY_FILE: {self.key_file} holds no PEM private key"

    def _load_into(self, context: ssl.SSLContext) -> None:
        context.load_cert_chain(self.cert_file, self.key_file, password=self._refuse_passphrase)

    def _refuse_passphrase(self) -> str:
        """OpenSSL would otherwise ask for it on the terminal."""
        raise SettingError(f"CCW_TLS_KEY_FILE: {self.key_file} needs a passphrase; give the key without one")


def _contents(variable: str, file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise SettingError(f"{variable}: cannot read {file}: {error.strerror}") from None
