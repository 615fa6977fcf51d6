"""What a name says about the value that it is given."""

import re
from enum import IntEnum
from functools import lru_cache


class Claim(IntEnum):
    """The stronger the claim, the less a value must look like a credential to be taken for one."""

    NONE = 0
    KEY = 1  # Perhaps a credential, as `key` or `salt` may be. Only a long random value counts.
    SECRET = 2  # A credential, which a machine usually makes.
    PASSWORD = 3  # A credential, which a person often makes.


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# One field of a record may name the value that another holds, as a file's path does its content.
NAMING_FIELDS = ("name", "key", "path", "file", "field", "label", "selector", "element")
SECRET_KEYS = word_set(
    "access account admin aes api app application auth client consumer crypto decryption deploy encrypt "
    "encryption hmac jwt licence license master priv private recovery sdk secret security server service "
    "session shared sign signing subscription unseal webhook write"
)
_HARMLESS_KEYS = word_set(
    "cache column dedup dedupe foreign gpg group hash host i18n idempotency index lock lookup object "
    "partition pgp pub public publishable query range recv row s3 shard site socket sort "
    "unique verify websocket"
)
_PASSWORD_OWNERS = word_set(
    "admin app bind db dest ftp key mail my mysql new old pg proxy redis require root smtp sql src ssh "
    "store u user wifi"
)
_PASSWORDS = (
    "password",
    "passwd",
    "passwrd",
    "passphrase",
    "passcode",
    "passwort",
    "kennwort",
    "senha",
    "mnemonic",
    "seedphrase",
    "masterauth",
    "psk",
)
_PASSWORD_PAIRS = {("pass", "phrase"), ("seed", "phrase"), ("key", "material")}
_SECRETS = ("secret", "token", "credential", "credentials", "authtok", "passwords")
_NO_PASSWORDS = tuple(
    word_set("bypass compass surpass trespass lowpass highpass bandpass renderpass subpass oldpwd")
)
_NO_KEYS = tuple(start + "key" for start in _HARMLESS_KEYS | word_set("don f hoc hot mon sub tur"))
_PAIRS = word_set(
    "access_code access_hash api_hash backup_code backup_codes key_seed master_seed otp_seed recovery_code "
    "authorization_code client_assertion code_verifier device_code mfa_seed oob_code "
    "recovery_codes plaintext_value service_role signing_seed totp_seed wallet_seed webhook_signing"
)
_KEYS = word_set(
    "auth bearer cookie cookies cred creds hmac jwt key keys oauth otp pat pepper salt secrets sk tokens totp"
)
# Before the stem, these say that the value is public or is only used to look something up.
_HARMLESS_BEFORE = {
    "key": _HARMLESS_KEYS,
    "keys": word_set("delete gpg pgp pub public recv"),
    "token": word_set(
        "cancellation change continuation idempotency key lock next page pagination request resume sequence "
        "starting sync"
    ),
    "pass": word_set(
        "band can first high just last low multi must next not one render second should single third to two "
        "we will you fastcgi grpc scgi uwsgi"
    ),
    "tokens": word_set("max"),
    "credentials": word_set("allow"),
    "secret": word_set("checksum existing pull"),
}
# After the stem, these leave its meaning as it is.
_SAME_AFTER = word_set(
    "b64 base base64 bytes confirm confirmation current data dev development hex key live local new old "
    "plain plaintext primary prod production raw secondary staging str string test text val value"
)
# After the stem, these make it a name for something about the credential.
_HARMLESS_AFTER = word_set(
    "c cpp cs ex exs kt swift tag "
    "alphabet characters chars charset "
    "accessor address alg algorithm alias arn at audience bin changed checksum class contract count css date "
    "digest dir domain encoding encryption endpoint env error etag expiration expires expiry field file "
    "filename fingerprint format go hash hashed header helper hint html id identifier ids index input "
    "issuer java js jsx label len length limit md message method mint mode model msg name names "
    "manager nonce pair rules service strength subject "
    "param path pattern php placeholder png policy prefix project prompt provider pub py rb ref regex rs "
    "scope sha size sock source store suffix svg tenant thumbprint time timeout title ts tsx ttl type uid "
    "uri url used user username uuid var version vue"
)
# These hint that a credential is near, but are often about something else.
_HINTS = word_set("auth bearer cookie cookies creds hmac jwt oauth tokens")
# Of _HARMLESS_AFTER, the ones that do not even hint that the credential is near.
_NOT_THE_VALUE = word_set("arn count hash hashed id ids limit name names type url uri usage")


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))\d*", name))


@lru_cache(maxsize=4096)
def claim_of(name: str) -> Claim:
    words = words_of(name)
    if words[-2:] == ("secret", "id") or words[-3:] == ("root", "token", "id"):  # Vault's credentials
        return Claim.KEY
    if name.endswith(("ClientToken", "--client-token", "signingkey")):  # AWS's idempotency key, git's key id
        return Claim.NONE
    ceiling = Claim.PASSWORD
    for at in reversed(range(len(words))):
        word = words[at].rstrip("0123456789")
        before = words[at - 1] if at else ""
        if before in _HARMLESS_BEFORE.get(word, ()):
            return Claim.NONE
        if claim := _claim_of_word(word, before):
            return min(claim, ceiling)
        if word in _HARMLESS_AFTER:
            break
        if word not in _SAME_AFTER and words[at] not in _SAME_AFTER:
            ceiling = Claim.KEY if "password" not in words else Claim.SECRET
    return Claim.NONE


@lru_cache(maxsize=4096)
def claim_within(name: str) -> Claim:
    """What a name says of the values around it. `test_password_length` is no password, but one is near."""
    words = [word.rstrip("0123456789") for word in words_of(name)]
    claim = Claim.NONE
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if before in _HARMLESS_BEFORE.get(word, ()) or after in _NOT_THE_VALUE:
            continue
        # Tests pass, and a shell knows its folder.
        if word in ("pass", "pwd") and (not before or " " in name or after):
            continue
        if word == "mnemonic":  # Assemblers and menus have them too.
            continue
        claim = max(claim, _claim_of_word("secret" if word == "secrets" else word, before))
    if claim >= Claim.SECRET:
        return claim
    if words[-1:] == ["key"] and len(words) > 1 and " " not in name:
        return claim
    is_a_count = words[-1:] == ["tokens"] and len(words) > 1 and words[-2] not in SECRET_KEYS
    return Claim.KEY if _HINTS.intersection(words[-1:]) and not is_a_count else Claim.NONE


def claim_of_file(path: str) -> Claim:
    """For a file, or a form's field, that holds nothing but values."""
    folder, _, name = path.rpartition("/")
    by_folder = Claim.SECRET if folder.endswith("secrets") else Claim.NONE
    if name in ("userlist.txt", "passwords.txt", "rsyncd.secrets"):
        return Claim.PASSWORD
    return max(claim_of(re.sub(r"(?i)(?:\.txt|_file|(?: input| field)+)$", "", name)), by_folder)


def is_about_a_credential(name: str) -> bool:
    """True for `client_id`, `publicKey` or `version`, which may stand among credentials and are none."""
    words = words_of(name)
    return not _HARMLESS_AFTER.isdisjoint(words[-1:]) or not _HARMLESS_KEYS.isdisjoint(words[:1])


def ends_in_stem(name: str) -> bool:
    """False for `token-refresh`, which may as well be a branch or a container."""
    last = words_of(name)[-1].rstrip("0123456789")
    return last in _SAME_AFTER or name.endswith("secret_id") or bool(_claim_of_word(last, ""))


def _claim_of_word(word: str, before: str) -> Claim:
    if word.endswith(_PASSWORDS) or (before, word) in _PASSWORD_PAIRS:
        return Claim.PASSWORD
    for short in ("pass", "pwd", "pw", "psw", "pswd"):
        if word.endswith(short) and word.removesuffix(short) in _PASSWORD_OWNERS:
            return Claim.PASSWORD
        if word == short:
            return Claim.PASSWORD if before or short != "pass" else Claim.SECRET
    if word.endswith(_SECRETS) or (word.endswith(("pass", "pwd")) and not word.endswith(_NO_PASSWORDS)):
        return Claim.SECRET
    if word == "salt" and (before in SECRET_KEYS or before in ("hash", "in", "nonce")):
        return Claim.SECRET
    if f"{before}_{word}" in _PAIRS:
        return Claim.KEY
    stem = word.removesuffix("s")
    if stem.endswith("key") and (stem.removesuffix("key") or before) in SECRET_KEYS:
        return Claim.SECRET
    # Glued names, such as `authkey` and `hmackey`. The words that only end so are few.
    is_key = stem.endswith("key") and not stem.endswith(_NO_KEYS)
    return Claim.KEY if word in _KEYS or is_key else Claim.NONE
