"""The one judgement of names, and the secrets that are found by their form."""

import pytest

from hookdeck_mcp import is_credential_name
from hookdeck_mcp._secrets.text import mask_tokens, mask_urls

CREDENTIALS = """
    Authorization proxy-authorization authentication x-auth X-Auth-Token x-auth-key basicAuth
    Cookie set-cookie key apikey api_key X-API-KEY apiKey APIKey hapikey app-key x-api-key-2
    Ocp-Apim-Subscription-Key x-functions-key AccessKey private_key api%5Fkey user[password]
    token access_token idToken refreshtoken x-gitlab-token hub.verify_token X-Amz-Security-Token
    password passwd pwd pass pw db_pass passphrase passcode secret client_secret secret_id
    jwt x-jwt-assertion bearer code auth_code authorizationCode code_verifier otp SAMLResponse
    sig signature X-Hub-Signature-256 paypal-transmission-sig x-shopify-hmac-sha256 sign
    verif-hash X-Amz-Credential session PHPSESSID session_id x-csrf dbpass MYSQLPWD tkn x-mac
"""
ORDINARY = """
    content-type user-agent host zipcode zip_code country_code status-code error_code promo_code
    encoding algorithm header_key x-signature-algorithm paypal-auth-algo x-signature-timestamp
    signature-input token_type x-token-expires-at page_token nextToken max_tokens tokenizer
    Idempotency-Key sec-websocket-key partition_key routingKey public_key key_id monkey keyword
    author authority x-auth-tenant x-auth-user www-authenticate access-control-allow-credentials
    secretary passport passenger compass bypass design signal assignee commit_hash hashtag
    x-hookdeck-verified x-github-event client_id AccountSid ping $or $exist order_key oauth_nonce
"""


def test_the_usual_spellings_of_a_credential_are_caught():
    assert [name for name in CREDENTIALS.split() if not is_credential_name(name)] == []


def test_what_only_resembles_one_is_left_alone():
    assert [name for name in ORDINARY.split() if is_credential_name(name)] == []


def marked(text):
    """The text with and without its secrets, which stand «between these marks»."""
    pieces = text.replace("»", "«").split("«")
    shown = ["[REDACTED]" if number % 2 else piece for number, piece in enumerate(pieces)]
    return "".join(pieces), "".join(shown)


@pytest.mark.parametrize(
    "text",
    [
        "https://me:«pw»@a.test/hook",
        "https://me@corp.test:«pw»@a.test/",
        "https://me:«p@w»@a.test/?to=b@c.test",
        "https://me:«Xy7/pw#1?»@a.test/hook",
        "https://«ghp_abc»@a.test/",
        "https://«sk_live_abc»:@a.test/",
        "https://«abc»:«x-oauth-basic»@a.test/",
        "redis://:«pw»@a.test:6379",
        "dial amqp://guest:«123/p@ss»@a.test:5672/ failed",
        'parse "amqp://guest:«Xy7/p w»@a.test": invalid port ":«Xy7»" after host',
        "https://a.test/?pass=«pw»&zipcode=12345&api%2Dkey=«k»#access_token=«t»",
        "https://a.test/?next=«https%3A%2F%2Fb.test%2F%3Ftoken%3Dt»&page=2",
        "https://a.test/?state=«eyJhbGciOiJub25lIn0.e30.»",
        "/hook?token=«t»",
        "https://a.test/x,https://me:«pw»@b.test/",
        "https://a.test/@me https://a.test:8443/u/a@b.test https://[::1]:80/?to=a@b.test",
        'Get "https://a.test": write to ops@a.test, or see "https://a.test:8443 or a@b.test"',
        "https://a.test/?token=&country_code=US Is the key=value form right?",
    ],
)
def test_a_url_loses_its_secrets_and_nothing_else(text):
    given, expected = marked(text)

    assert mask_urls(given) == expected
    assert mask_urls(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "got Bearer «sk_live_abc» and Basic «dXNlcjpwdw==»",
        "jwt «eyJhbGciOiJub25lIn0.e30.c2ln» expired",
        "Bearer authentication is needed. Basic auth is not, nor Basic authentication.",
    ],
)
def test_a_token_is_found_by_its_form(text):
    given, expected = marked(text)

    assert mask_tokens(given) == expected
