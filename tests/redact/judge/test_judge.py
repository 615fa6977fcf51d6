import pytest

from tests.redact.support import HEX, LOWER, noise, redactor
from wrapper.redact.judge import Certainty, Look, is_credential, look_of
from wrapper.redact.judge.randomness import randomness
from wrapper.redact.names import Claim

LOOKS = {
    Look.HARMLESS: "${TOKEN} <dst-pat> your-api-key /run/secrets/db 18.3.1 anna@shop.test changeme key.pem",
    Look.NAME: "oauth_token something BuildReportOptions SCRAM-SHA-1 MAX_SIZE_2 base64",
    Look.NUMBERED_NAME: "prod_db_2031 Windows11",
    Look.NUMBER: "492817",
    Look.WORDS: "meadowlark QuietGableThicket",
    Look.WEAK_PASSWORD: "hunter2 gable42x admin123 Acme2031prod",
    Look.EVIDENT_PASSWORD: (
        "HarborFinch5120! Cedar-Otter-88 Tr0ub4dor&3 q7Zk2mXp9v "
        "otter2291 M4ple.Harbor7 amber-falcon-maple plinth1063 Gizm0.cobble22 gable-thicket-sorrel "
        "p@ssword t0ps3cr3t db_Pr0d_2031 Zaq12wsx! Pickle_sailor58 Thunder(Cat)77 sunshinerainbow"
    ),
    Look.HEX: f"{noise(32, HEX)} 123e4567-e89b-42d3-a456-426614174000",
    Look.GENERATED: f"{noise(24)} {noise(24, LOWER)} acme_live_{noise(20)} k#9(Lq=x7Z&w2!Vn4",
}


@pytest.mark.parametrize("look", LOOKS, ids=lambda look: look.name)
def test_what_values_look_like(look):
    assert {value: look_of(value) for value in LOOKS[look].split()} == dict.fromkeys(
        LOOKS[look].split(), look
    )


@pytest.mark.parametrize(
    ("value", "claim", "least"),
    [
        ("HarborFinch5120!", Claim.SECRET, Certainty.NEARBY),
        (noise(32, HEX), Claim.KEY, Certainty.LIKELY),
        ("hunter2", Claim.PASSWORD, Certainty.LIKELY),
        ("492817", Claim.PASSWORD, Certainty.ASSIGNED),
        ("meadowlark", Claim.PASSWORD, Certainty.LITERAL),
        ("meadowlark", Claim.SECRET, Certainty.VARIABLE),
    ],
)
def test_the_plainer_a_value_the_surer_its_place_must_be(value, claim, least):
    assert [x for x in Certainty if is_credential(value, claim, x)] == [x for x in Certainty if x >= least]


def test_names_score_below_drawn_words():
    names = ["Ed25519PrivateKey", "WebGL2RenderingContext", "readUInt32BE", "PyUnicode_DecodeUTF16"]
    assert max(map(randomness, names)) < 0 < min(randomness(noise(24, seed=n)) for n in range(200))


@pytest.mark.parametrize("value", ["something", "oauth_token", "BuildReportOptions", "meadowlark"])
def test_an_ordinary_word_or_a_name_is_never_remembered(value):
    fence = redactor()
    fence.mask_lines(b'{"input":{"password":"%b"}}\n' % value.encode())
    fence.mask(f"DB_PASSWORD={value}\nAuthorization: Bearer {value}")
    assert fence.mask(f"Use {value} here.") == f"Use {value} here."
