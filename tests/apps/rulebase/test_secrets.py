import pytest
from hypothesis import given
from hypothesis import strategies as st

from qortex._rulebase.secrets import REDACTED, as_name, redact

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq7xT2mK9vLp4RwB8nYc3HdF6sJa1GeU5oXi"
PEM = "-----BEGIN RSA PRIVATE" + f" KEY-----\nMIIE{BODY}\n{BODY}\n"
TOKENS = [
    *(start + BODY for start in ("ghp_", "github_pat_11", "glpat-", "sk-ant-api03-", "sk-proj-")),
    *(start + BODY for start in ("sk_live_", "xoxb-1234-", "AIza", "npm_", "hf_", "pypi-AgEI")),
    *(start + BODY for start in ("newco_", "", "pscale_pw_a=b", "glc_a/b+")),
    f"ops_eyJ{BODY}+{BODY}/{BODY}==",
    "AKIA" + "Z7Q2XT3MK4VLP5RW",
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    PEM + "-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:10])
@pytest.mark.parametrize("text", ["{}", "It printed {}.", "--with={}", '["{}"]', "one\n{}\ntwo"])
def test_token_goes_and_its_surroundings_stay(token, text):
    assert redact(text.format(token)) == text.format(REDACTED)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("psql postgres://app:{}@db:5432/shop", "p@ss:w0rd!"),
        ("redis://:{}@cache", "swordfish"),
        ("git clone https://{}@host.example/a/b.git", BODY),
        ("curl -H 'Authorization: Bearer {}' localhost", "opensesame"),
        ('{{"authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
        ("Authorization: {}", BODY),
        ("curl -H 'X-Api-Key: {}' localhost", BODY),
        ("curl -H 'Cookie: {}' localhost", "sid=abc; theme=dark"),
        ("curl -u admin:{} localhost", "swordfish"),
        ("export API_KEY={} && make", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY = {}", "wJal/K7+bPx"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("DB_PASS='{}' ./run", "two words"),
        ("DB_PASSWORD: {}", "swordfish"),
        ('{{"clientSecret": "{}"}}', "swordfish"),
        ('-d "{{\\"password\\": \\"{}\\"}}"', "swordfish"),
        ("os.environ['STRIPE_TOKEN'] = '{}'", "swordfish"),
        ("GET /v1?access_token={}&page=2", "swordfish"),
        ("  password: {}", "hunter22"),
        ("the password is {}", "hunter22"),
        ("deploy --token {} --force", "hunter22"),
        ("deploy --password={}", "swordfish"),
        ("deploy --password '{}' --force", "two words"),
        ('deploy --api-key "{}"', 'a\\"b'),
        ("curl -u admin:'{}' localhost", "sword fish"),
        ('curl -u "admin:{}" localhost', "sword;fish"),
        ("mysql -p'{}' shop", "sword fish"),
        ("PASSWORD='{}' ./run", "$x(y"),
        ("PASSWORD={} ./run", "sword,fish;9"),
        ("API_KEY_PROD={}", "swordfish"),
        ("DD_APP_KEY={}", BODY.lower()),
        ("https://a.example/blob?sv=2024&sig={}&sp=r", "k7Qm%2BxT2vLp4R%2FwB8nYc3%3D"),
        ("psql postgres://app:{}@db/shop", "sword/fish"),
        ("token: '{}'", "hunter22"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("docker login -u me -p {} registry", "swordfish"),
        ("https://hooks.slack.com/services/{}", f"T01/B02/{BODY}"),
        ("a key that was cut short: {}", PEM),
    ],
)
def test_secret_is_known_by_what_stands_before_it(text, secret):
    assert redact(text.format(secret)) == text.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "git checkout 56fe1e5c0ffee1234567890abcdef1234567890a",
        "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "request 123e4567-e89b-12d3-a456-426614174000 failed",
        "idempotency_key=order-1234567890 and primary_key='id'",
        "Never log a password: hash it first",
        "Send the header Authorization: Bearer $TOKEN",
        'export API_KEY="${API_KEY}" TOKEN=$(cat file) SECRET=<yours> PASSWORD=...',
        "token = lexer.next_token(2); password=settings.db_password; max_tokens=4096",
        "Client(api_key=api_key, cost_per_token=2.5e-06)",
        "if token == 'x' or secret is None",
        "SyntaxError: Unexpected token: }",
        "ssh://git@host.example:2222/a/b.git and http://localhost:8080/@scope/pkg",
        "docker run -u 1000:1000 -p 80:80 image",
        "pip install sk-learn-contrib-a-long-name-of-some-package",
        "A file that starts with -----BEGIN PRIVATE KEY----- must not be committed",
        "fetch(url, {credentials: 'include'})",
        "Unexpected token: 'else'",
        "Unexpected token: 'else', expected a name",
        "FIRST_PASS=yes SECOND_PASS=link USE_TOKEN=no",
        "errors = {password: 'Password is required'}",
        "PASSWORD='$PASSWORD' TOKEN='${{ secrets.TOKEN }}' API_KEY='your-key-here'",
        "PASSWORD_FILE=/run/secrets/db2 TOKEN_URL=https://a.example/oauth2/token",
        "Merge dependabot/npm_and_yarn/frontend/vite-7.3.1",
        "TestCheckpointV2IsCondensedWhenTheSessionEnds",
        f"integrity sha512-{BODY}{BODY}== and https://docs.example/d/{BODY}/edit",
        "privateKey: Uint8Array; let signing_key = ed25519::Key::new(); secret = vec![0u8; 32]",
        "Größe 日本語 👩‍💻",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_name_that_holds_a_secret_stays_distinct_and_the_same():
    names = [as_name(each) for each in (TOKENS[0], TOKENS[1], TOKENS[0], "ci")]
    assert (len({*names}), names[3], BODY in str(names)) == (3, "ci", False)


def test_no_part_is_left_of_a_token_that_is_joined_to_another():
    assert redact(f"AKIAZ7Q2XT3MK4VLP5RWeyJ{BODY}.eyJ{BODY}.{BODY}.json") == "[redacted].json"


@given(st.lists(st.sampled_from([*TOKENS, "password", "=", ": ", "'", '"', " ", "a1", "://", "@"])))
def test_redacting_again_changes_nothing(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once
