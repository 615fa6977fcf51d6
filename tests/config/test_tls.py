"""Each way in which a certificate's files can be wrong has words of its own."""

import codecs

import pytest

from tests.support.certificates import write_certificate
from wrapper.base.errors import SettingError
from wrapper.config.settings import read_settings
from wrapper.config.tls import Certificate


def refusal(cert_file, key_file):
    with pytest.raises(SettingError) as refused:
        Certificate(cert_file, key_file)
    return str(refused.value)


@pytest.mark.parametrize("variable", ["CCW_TLS_CERT_FILE", "CCW_TLS_KEY_FILE"])
def test_one_file_alone(variable):
    with pytest.raises(SettingError, match="must be set together"):
        read_settings({variable: "file"}, {})


def test_a_missing_key(tmp_path):
    cert_file, _ = write_certificate(tmp_path)
    missing = tmp_path / "missing"
    assert (
        refusal(cert_file, missing) == f"CCW_TLS_KEY_FILE: cannot read {missing}: No such file or directory"
    )


def test_the_files_swapped(tmp_path):
    cert_file, key_file = write_certificate(tmp_path)
    assert refusal(key_file, cert_file) == f"CCW_TLS_CERT_FILE: {key_file} holds no PEM certificate"


def test_the_certificate_in_place_of_the_key(tmp_path):
    cert_file, _ = write_certificate(tmp_path)
    assert refusal(cert_file, cert_file) == f"CCW_TLS_KEY_FILE: {cert_file} holds no PEM private key"


def test_another_certificates_key(tmp_path):
    cert_file, _ = write_certificate(tmp_path)
    _, key_file = write_certificate(tmp_path / "other")
    assert "is not the key of the first certificate" in refusal(cert_file, key_file)


def test_a_key_with_a_passphrase(tmp_path):
    assert "needs a passphrase" in refusal(*write_certificate(tmp_path, passphrase=b"words"))


def test_one_file_for_both_as_an_editor_on_windows_saves_it(tmp_path):
    both = tmp_path / "both.pem"
    text = b"".join(file.read_bytes() for file in write_certificate(tmp_path))
    both.write_bytes(codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"))
    assert Certificate(both, both).key_file == both
