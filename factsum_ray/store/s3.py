"""Access to a bucket. boto3 reads the user's AWS settings and makes conditional writes; pyarrow moves the data."""

import io
import os
import posixpath
import uuid
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
import pyarrow as pa
import pyarrow.fs
from botocore.config import Config
from botocore.credentials import RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import get_cert_path

from factsum_ray.errors import FactsumError

FIRST_ATTEMPTS = 2  # for the first request, so that a wrong address fails at once
MACHINE_ROLES = ("iam-role", "container-role")  # pyarrow finds and renews these keys itself


class Bucket:
    """Methods take a path that starts with the bucket's name, as pyarrow's do."""

    def __init__(self, name: str, attempts: int) -> None:
        self.name = name
        try:
            if any(map(os.environ.get, ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID"))):
                # With an endpoint or keys given, no instance role is wanted, so do not ask the metadata address.
                os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
            settings = botocore.session.get_session()
            session = boto3.Session(botocore_session=settings)
            first = _client(session, FIRST_ATTEMPTS, connect_timeout=3, read_timeout=3)
            headers = first.head_bucket(Bucket=name)["ResponseMetadata"]["HTTPHeaders"]
        except ClientError as error:
            if error.operation_name != "HeadBucket":
                raise FactsumError(f"cannot get keys for s3://{name}: {error}. Check your AWS profile") from None
            if cause := {"404": "there is no such bucket", "403": "access is denied"}.get(_code(error)):
                raise FactsumError(f"cannot use s3://{name}: {cause}. Check its name and your AWS keys") from None
            raise FactsumError(f"cannot use s3://{name}: {error}. Check the server, and repeat the command") from None
        except (BotoCoreError, ValueError) as error:
            raise FactsumError(f"cannot reach s3://{name}: {error}. Check AWS_ENDPOINT_URL and your AWS keys") from None
        region = headers.get("x-amz-bucket-region") or first.meta.region_name or "us-east-1"
        endpoint = first.meta.endpoint_url
        is_amazon = (urlsplit(endpoint).hostname or "").endswith(".amazonaws.com") and "vpce" not in endpoint
        ca_bundle = settings.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE")
        self._client = _client(session, attempts, region_name=region)
        self._options = {
            "region": region,
            "endpoint_override": None if is_amazon else endpoint,
            "tls_ca_file_path": get_cert_path(ca_bundle or True),
            "retry_strategy": pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=_attempts(attempts)),
            "allow_delayed_open": True,  # one request for a small file, not three
        }
        # pyarrow ignores a profile's role, and its own `role_arn` knows neither the source profile nor the endpoint.
        found = session.get_credentials()
        self._role = found if isinstance(found, RefreshableCredentials) and found.method not in MACHINE_ROLES else None
        self._connection: tuple[tuple[str, ...], pyarrow.fs.S3FileSystem] | None = None
        self._conditions_checked = False

    def filesystem(self) -> pyarrow.fs.S3FileSystem:
        """Returns pyarrow's view of the bucket: a new one each time boto3 has renewed an assumed role's keys."""
        try:
            keys = tuple(self._role.get_frozen_credentials()[:3]) if self._role else ()
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise OSError(f"cannot renew the keys for s3://{self.name}: {error}") from None
        if not self._connection or self._connection[0] != keys:
            named = dict(zip(("access_key", "secret_key", "session_token"), keys, strict=False))
            self._connection = keys, pyarrow.fs.S3FileSystem(**self._options, **named)
        return self._connection[1]

    def open(self, path: str) -> pa.NativeFile:
        return pa.PythonFile(_RenewingFile(self, path), "r") if self._role else self.filesystem().open_input_file(path)

    def get_tagged(self, path: str) -> tuple[bytes, str | None]:
        """Returns an object and its ETag, or no bytes and None if there is no such object."""
        try:
            reply = self._client.get_object(**self._object(path))
            return reply["Body"].read(), reply["ETag"]
        except (BotoCoreError, ClientError) as error:
            if _code(error) == "NoSuchKey":
                return b"", None
            raise FactsumError(f"cannot read s3://{path}: {error}") from None

    def put_if(self, path: str, content: bytes, tag: str | None) -> bool:
        """Writes only if the object still has this ETag or, with no tag, does not exist. Returns whether it wrote."""
        self.require_conditional_writes(posixpath.dirname(path))
        return self._put_if(path, content, tag)

    def require_conditional_writes(self, folder: str) -> None:
        """Tries both conditions on a scratch object, once. Some servers accept the headers and ignore them."""
        if self._conditions_checked:
            return
        probe, tag = f"{folder}/.conditional-{uuid.uuid4().hex}", None
        for header in ("If-None-Match", "If-Match"):
            self._put_if(probe, header.encode(), tag)
            self._put_if(probe, b"the condition no longer holds", tag)
            content, tag = self.get_tagged(probe)
            if not (obeyed := content == header.encode()):
                break
        if tag:
            self.filesystem().delete_file(probe)
        if not obeyed:
            raise FactsumError(
                f"the server of s3://{self.name} does not obey conditional writes ({header}), so two runs at once "
                "could lose rows. Use a server that does, or a folder on a disk"
            )
        self._conditions_checked = True

    def _put_if(self, path: str, content: bytes, tag: str | None) -> bool:
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        try:
            self._client.put_object(**self._object(path), Body=content, **condition)
        except (BotoCoreError, ClientError) as error:
            if _code(error) in ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
                return False
            raise FactsumError(f"cannot write s3://{path}: {error}") from None
        return True

    def _object(self, path: str) -> dict[str, str]:
        return {"Bucket": self.name, "Key": path.partition("/")[2]}


connect = cache(Bucket)


class _RenewingFile(io.RawIOBase):
    """An object that can be read for longer than a role's keys last: it is reopened when they are renewed."""

    def __init__(self, bucket: Bucket, path: str) -> None:
        self._bucket, self._path = bucket, path
        self._filesystem = bucket.filesystem()
        self._file = self._filesystem.open_input_file(path)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if (current := self._bucket.filesystem()) is not self._filesystem:
            position = self.tell()
            self._filesystem, self._file = current, current.open_input_file(self._path)
            self.seek(position)
        return bytes(self._file.read(None if size < 0 else size))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())


def _client(session: boto3.Session, attempts: int, **options: Any) -> Any:
    retries = {"total_max_attempts": _attempts(attempts), "mode": "standard"}
    return session.client("s3", config=Config(retries=retries, **options))


def _attempts(default: int) -> int:
    return int(os.environ.get("AWS_MAX_ATTEMPTS") or default)


def _code(error: Exception) -> str:
    return error.response["Error"]["Code"] if isinstance(error, ClientError) else ""
