"""Each way in which a certificate's files can be wrong has words of its own, and none spoils a renewal."""

import codecs
import contextlib
import ssl

import pytest
from cryptography import x509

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


def served_name(context):
    """Whose certificate a client gets, from a handshake in memory."""
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname = False
    trusting.verify_mode = ssl.CERT_NONE
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = trusting.wrap_bio(down, up)
    server = context.wrap_bio(up, down, server_side=True)
    for side in (client, server, client):
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return x509.load_der_x509_certificate(client.getpeercert(binary_form=True)).subject.rfc4514_string()


@pytest.mark.parametrize("meanwhile", ["the old key", "no key", "an empty key"])
def test_the_old_certificate_serves_until_both_new_files_are_there(tmp_path, meanwhile):
    cert_file, key_file = write_certificate(tmp_path, "old")
    new_cert, new_key = write_certificate(tmp_path / "new", "new")
    certificate = Certificate(cert_file, key_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert_file, key_file)

    new_cert.replace(cert_file)
    if meanwhile == "no key":
        key_file.unlink()
    elif meanwhile == "an empty key":
        key_file.write_text("")
    certificate.renew(context)
    assert served_name(context) == "CN=old"

    new_key.replace(key_file)
    certificate.renew(context)
    assert served_name(context) == "CN=new"


def test_a_renewal_can_be_undone(tmp_path):
    files = write_certificate(tmp_path, "old")
    contents = [file.read_bytes() for file in files]
    certificate = Certificate(*files)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    write_certificate(tmp_path, "new")
    certificate.renew(context)
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    certificate.renew(context)
    assert served_name(context) == "CN=old"
