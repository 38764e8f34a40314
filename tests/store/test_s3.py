"""A real S3 server behind a front of ours, which adds TLS, plays STS or drops headers."""

import gzip
import http.client
import io
import os
import re
import shutil
import ssl
import subprocess
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import factsum_ray
from factsum_ray.errors import FactsumError
from factsum_ray.store import s3
from factsum_ray.store.ledger import Ledger
from factsum_ray.store.location import Location

ROLE = "arn:aws:iam::123456789012:role/newsroom"
SERVER_KEYS = Credentials(os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"])


class Front(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        front, body = self.server, self.read_body()
        key = re.search(r"Credential=([^/]+)", self.headers["Authorization"])[1]
        if b"Action=AssumeRole" in body:
            return self.assume_role(key, parse_qs(body.decode()))
        if front.role_keys and (key, self.headers["X-Amz-Security-Token"]) != (front.role_keys[-1], "token"):
            return self.reply(403, b"<Error><Code>ExpiredToken</Code></Error>")
        kept = {"range", "if-match", "if-none-match", "content-type"} - front.dropped
        headers = {name: value for name, value in self.headers.items() if name.lower() in kept}
        request = AWSRequest(self.command, f"http://{front.upstream}{self.path}", headers, body)
        S3SigV4Auth(SERVER_KEYS, "s3", "us-east-1").add_auth(request)
        upstream = http.client.HTTPConnection(front.upstream)
        upstream.request(self.command, self.path, body, dict(request.headers))
        response = upstream.getresponse()
        self.reply(response.status, response.read(), response.getheaders())
        return upstream.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def read_body(self):
        if "chunked" in self.headers.get("Transfer-Encoding", ""):
            body = unchunk(self.rfile)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return unchunk(io.BytesIO(body)) if "aws-chunked" in self.headers.get("Content-Encoding", "") else body

    def assume_role(self, key, form):
        if (key, form["RoleArn"]) != ("source-key", [ROLE]):
            return self.reply(403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
        self.server.role_keys.append(f"role-key-{len(self.server.role_keys)}")
        fields = {"AccessKeyId": self.server.role_keys[-1], "SecretAccessKey": "secret", "SessionToken": "token"}
        fields["Expiration"] = (self.server.now() + timedelta(hours=1)).isoformat()
        text = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        for name in ("Credentials", "AssumeRoleResult", "AssumeRoleResponse"):
            text = f"<{name}>{text}</{name}>"
        return self.reply(200, text.encode())

    def reply(self, status, body, headers=()):
        self.send_response_only(status)
        headers = {name: value for name, value in headers if name != "Transfer-Encoding"}
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)


def unchunk(stream):
    body = b""
    while size := int(stream.readline().partition(b";")[0], 16):
        body += stream.read(size + 2)[:-2]
    while stream.readline().strip():  # trailers
        pass
    return body


@pytest.fixture(scope="module")
def certificate(require, tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "loopback.pem"
    command = [require(shutil.which("openssl"), "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", file, "-keyout", file.with_suffix(".key")], check=True, capture_output=True)
    return file


@pytest.fixture
def front(bucket, certificate, monkeypatch, tmp_path):
    """The environment points at it, over TLS, and trusts its certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server, ExitStack() as stack:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.upstream, server.dropped, server.role_keys = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc, set(), []
        server.now, server.folder = lambda: datetime.now(UTC), Location.of(f"{bucket}/{tmp_path.name}")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        s3.connect.cache_clear()
        stack.callback(s3.connect.cache_clear)
        yield server


@pytest.fixture
def profile(front, monkeypatch, tmp_path):
    """The file of a profile that assumes a role. Once it has, the front refuses all but the role's latest key."""
    (tmp_path / "config").write_text(
        f"[profile job]\nrole_arn = {ROLE}\nsource_profile = source\n"
        "[profile source]\naws_access_key_id = source-key\naws_secret_access_key = secret\n"
    )
    monkeypatch.setenv("AWS_PROFILE", "job")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    return tmp_path / "config"


@pytest.mark.parametrize("setting", ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "ca_bundle"])
def test_pyarrow_trusts_the_certificates_that_boto3_does(front, certificate, setting, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_CA_BUNDLE")
    with pytest.raises(FactsumError, match="CERTIFICATE_VERIFY_FAILED"):
        front.folder.exists()
    if setting.isupper():
        monkeypatch.setenv(setting, str(certificate))
    else:
        (tmp_path / "config").write_text(f"[default]\n{setting} = {certificate}\n")
    (front.folder / "file").write_bytes(b"text")
    assert (front.folder / "file").read_bytes() == b"text"


def test_pyarrow_uses_the_assumed_role_and_an_open_file_outlives_its_keys(front, profile, monkeypatch):
    hours = 0
    front.now = lambda: datetime.now(UTC) + timedelta(hours=hours)

    class Clock:  # stands in for the class `datetime`
        def now(self, _):
            return front.now()

        def __instancecheck__(self, value):
            return isinstance(value, datetime)

    monkeypatch.setattr("botocore.credentials.datetime", Mock(datetime=Clock(), timedelta=timedelta))
    table = pa.table({"id": ["a", "b"]})
    (front.folder / "text").write_bytes(b"first second")
    with (front.folder / "text").open() as file:
        assert (file.read(6), front.role_keys) == (b"first ", ["role-key-0"])
        hours += 1
        assert (file.read(), front.role_keys) == (b"second", ["role-key-0", "role-key-1"])
    hours += 1
    (front.folder / "table").write_table(table)
    assert (front.folder / "table").read_table() == table
    assert (front.folder / "head").swap(b"new", None) and len(front.role_keys) == 3


def test_every_format_is_read_under_an_assumed_role(front, profile):
    (front.folder / "a.csv").write_bytes(b"id,report\na,The bridge is open.\n")
    (front.folder / "b.jsonl.gz").write_bytes(gzip.compress(b'{"id": "b", "report": "The road is shut."}\n'))
    (front.folder / "c.parquet").write_table(pa.table({"id": ["c"], "report": ["The ferry is late."]}))
    assert [row["id"] for row in factsum_ray.read(front.folder.uri)] == ["a", "b", "c"]


def test_a_role_that_may_not_be_assumed_is_named_as_the_cause(front, profile):
    profile.write_text(profile.read_text().replace("newsroom", "another"))
    with pytest.raises(FactsumError, match=r"cannot get keys for s3://factsum: .*AssumeRole.*Check your AWS profile"):
        front.folder.exists()


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_server_that_ignores_a_condition_is_refused(front, header, tmp_path):
    front.dropped = {header.lower()}
    (addresses := tmp_path / "addresses.txt").touch()
    refusal = rf"does not obey conditional writes \({header}\)"
    with pytest.raises(FactsumError, match=refusal) as caught:
        factsum_ray.scrape("claimreview", addresses, out=front.folder.uri)
    assert not isinstance(caught.value, factsum_ray.SourcesFailed)
    ledger = Ledger(front.folder, pa.schema([("key", pa.string())]))
    with pytest.raises(FactsumError, match=refusal):
        ledger.commit(note="never written")
    assert not front.folder.files()

    front.dropped = set()
    ledger.commit(note="written")
    assert list(front.folder.files()) == [ledger.head]
