"""The operator's settings. Each field is read from REPRIOR_<NAME>."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AnyHttpUrl, BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reprior.core.errors import TooLargeError

MIB = 2**20
GIB = 2**30
DAY_SECONDS = 24 * 3600


def split_commas(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


CommaList = Annotated[list[str], NoDecode, BeforeValidator(split_commas)]
UrlList = Annotated[list[AnyHttpUrl], NoDecode, BeforeValidator(split_commas)]


def _is_standard_secret(secret: str) -> bool:
    """Whether it is the prefix and then Base64, with or without padding.

    standardwebhooks asks for neither: it decodes any text, and skips the characters that Base64 lacks. An ordinary
    password would then sign with a key that no receiver has.
    """
    match = re.fullmatch(r"whsec_([A-Za-z0-9+/]+)=*", secret)
    # One character beyond a group of four encodes no whole byte.
    return match is not None and len(match[1]) % 4 != 1


class Settings(BaseSettings):
    """Where things are, who may use them, and the limits.

    Each setting is read from the environment variable `REPRIOR_<NAME>` when a process starts, and an empty variable
    counts as unset. Give the API and the workers the same values. The library and the command line obey the same
    limits. Sizes are plain numbers of bytes.
    """

    # URLs and keys hold secrets, so a validation error must not echo its input.
    model_config = SettingsConfigDict(env_prefix="REPRIOR_", env_ignore_empty=True, hide_input_in_errors=True)

    # Where things are.
    data_dir: Path = Field(
        Path("reprior-data"),
        description="The folder for temporary files, and for the database, the queue and the stored files unless they "
        "have a URL of their own. The flag `--data-dir` overrides it.",
    )
    database_url: str | None = Field(
        None,
        repr=False,
        description="The database, as `postgresql://user:password@host/database`, which needs the `postgres` extra. "
        "The password may be in `PGPASSWORD` instead, where it needs no escaping. If this is unset, the "
        "database is a SQLite file in the data folder.",
    )
    broker_url: str | None = Field(
        None,
        repr=False,
        description="The queue's broker, as `redis://host:6379/0`. With `rediss://` the server's certificate is "
        "verified, unless the URL has `?ssl_cert_reqs=none`, and the parameter `ssl_ca_certs` names an "
        "authority of your own. `CELERY_*` variables have no effect. If this is unset, the queue is a "
        "SQLite file in the data folder.",
    )
    storage_url: str | None = Field(
        None,
        repr=False,
        description="Where files are stored: in a folder, or in `s3://bucket/prefix`, which needs the `s3` extra. S3 "
        "takes its credentials and address from `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, "
        "`AWS_DEFAULT_REGION` and `AWS_ENDPOINT_URL`. If this is unset, they are stored under `files` in "
        "the data folder.",
    )

    # Access.
    api_keys: SecretStr | None = Field(
        None,
        description="The keys that the API accepts, as `workspace:key,workspace:key`. A key sees only its own "
        "workspace. If this is unset, no key is asked for, and the API listens on loopback only. The one "
        "key that a client or a command sends is in `REPRIOR_API_KEY`, with no S.",
    )
    import_prefixes: CommaList = Field(
        [],
        description="Where a dataset's `uri` may lie, as `workspace=prefix,workspace=prefix`, or without keys as bare "
        "prefixes. A prefix is `s3://bucket/folder/`, which is read with the `AWS_*` variables, or an absolute "
        "path on the API's machine. One that lies inside another belongs only to the workspaces that it is "
        "listed for, and the service's own files belong to none. If this is unset, no `uri` is allowed.",
    )
    webhook_urls: UrlList = Field(
        [],
        repr=False,
        description="The URLs that the webhook of a job or an alert may call, separated by commas. A URL that ends in "
        "`/` also allows the paths under it. If this is unset, no webhook is allowed.",
    )
    webhook_secret: SecretStr | None = Field(
        None,
        min_length=16,
        description="The secret that signs each call of a webhook, as Standard Webhooks specifies. It is `whsec_` and "
        "then a key in Base64, at least 16 characters in all, such as `whsec_$(openssl rand -base64 32)`. "
        "`REPRIOR_WEBHOOK_URLS` needs it.",
    )

    # Training.
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="The device to train on: `auto`, `cpu`, `cuda` or `cuda:N`. With `auto`, CUDA is used if a card "
        "passes a trial, and otherwise the CPU. With `cuda`, a worker that finds no working card stops.",
    )
    mixed_precision: bool | None = Field(
        None,
        description="Whether `cnn`, `resnet18`, `paper-mlp` and fine-tuned encoders train in bfloat16. If this is "
        "unset, they do on a GPU that has bfloat16 in hardware. Scores stay in float32. Its effect on a GPU has not "
        "been measured.",
    )
    image_encoders: CommaList = Field(
        ["facebook/dinov2-small"],
        min_length=1,
        description="The pretrained picture encoders that jobs may use, as Hugging Face names or folders, separated "
        "by commas. The first is the default. An encoder is downloaded into `HF_HOME` on first use. The "
        "default is pinned to a commit. Pin any other as `name@commit`, or it follows the hub's main "
        "branch.",
    )
    text_encoders: CommaList = Field(
        ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"],
        min_length=1,
        description="The pretrained text encoders that jobs may use, which are named, downloaded and pinned like the "
        "picture encoders. By default a job takes the first that can read its text.",
    )
    classifiers: CommaList = Field(
        [],
        description="The classifiers from the Hugging Face hub that users may adapt, which are named, downloaded and "
        "pinned like the picture encoders. If this is unset, none is allowed.",
    )

    # Limits.
    max_upload_bytes: PositiveInt = Field(
        20 * GIB, description="The size of the largest file that may be uploaded, and of all the files at a `uri`."
    )
    max_unpacked_bytes: PositiveInt = Field(
        50 * GIB, description="The largest size that an archive or a table may unpack to."
    )
    max_json_bytes: PositiveInt = Field(
        64 * MIB, description="The size of the largest JSON body, file that is one JSON document, or manifest."
    )
    max_artifact_bytes: PositiveInt = Field(
        2 * GIB,
        description="The size of the largest artifact that may be imported or loaded, once it is unpacked, and of the "
        "largest graph that may be uploaded.",
    )
    max_pixels: PositiveInt = Field(120_000_000, description="The most pixels that one picture may have.")
    max_rows: PositiveInt = Field(50_000_000, description="The most rows that a table or an array may have.")
    max_columns: PositiveInt = Field(50_000, description="The most columns that a table or an array may have.")
    max_sparse_columns: PositiveInt = Field(2**21, description="The most columns that a sparse matrix may have.")
    max_cells: PositiveInt = Field(
        2_000_000_000,
        description="The most cells, or rows times columns, that a table or an array may have. The entries of a list "
        "and the empty cells of a sheet count too. A sparse matrix counts by its stored values.",
    )
    max_column_bytes: PositiveInt = Field(
        4 * GIB,
        description="The largest size of what has to be held in memory at once: a Parquet column, compressed Arrow, a "
        "libsvm file, an array of a sparse matrix, or a file in a tar archive.",
    )
    max_classes: PositiveInt = Field(5_000, description="The most classes that the labels may have.")
    max_estimate_scores: PositiveInt = Field(
        2_000_000, description="The most scores, or rows times classes, that `POST /v1/estimates` takes."
    )
    max_predict_rows: PositiveInt = Field(100_000, description="The most rows that one `predict` request may have.")
    max_queued_jobs: PositiveInt = Field(
        1_000, description="The most jobs that may wait in one workspace. The next one is refused with a 429."
    )
    max_job_seconds: PositiveFloat = Field(DAY_SECONDS, description="The longest that a job may run.")
    max_attempts: PositiveInt = Field(
        3, description="How many times in all a job is tried, if its process or its worker dies."
    )
    max_model_memory_bytes: PositiveInt = Field(
        8 * GIB,
        description="The most memory that the process which runs an imported model or an uploaded graph may take, in "
        "a request or in a job. Only Linux enforces it.",
    )
    max_predict_seconds: PositiveFloat = Field(
        60,
        description="The longest that an imported model or an uploaded graph may take on one request, or on one batch "
        "of a job.",
    )
    loaded_models: PositiveInt = Field(8, description="How many models an API process keeps in memory.")

    # Recovery and clean-up.
    lease_seconds: PositiveFloat = Field(
        15, description="A worker that is silent for this long loses its job to another."
    )
    webhook_retry_seconds: PositiveFloat = Field(
        15, description="The wait before a webhook's second try. Each later wait is twice as long as the one before."
    )
    retention_days: PositiveFloat | None = Field(
        None,
        description="Workers delete the jobs that ended this long ago, and the datasets that no job has used since. A "
        "job with an audit stays, and so does its target. Models, names and streams stay too. If this is "
        "unset, nothing is deleted.",
    )
    orphan_seconds: PositiveFloat = Field(
        DAY_SECONDS,
        description="The age at which workers remove a file that no record names, or an unfinished upload to S3.",
    )

    @model_validator(mode="after")
    def _webhooks_can_be_signed(self) -> Self:
        if self.webhook_urls and self.webhook_secret is None:
            raise ValueError("REPRIOR_WEBHOOK_URLS needs REPRIOR_WEBHOOK_SECRET, with which the calls are signed")
        if self.webhook_secret is not None and not _is_standard_secret(self.webhook_secret.get_secret_value()):
            raise ValueError(
                "REPRIOR_WEBHOOK_SECRET must be whsec_ and then a key in Base64. Make one with "
                "whsec_$(openssl rand -base64 32). If your receivers use a text's own bytes as the key, "
                'whsec_$(printf %s "$TEXT" | openssl base64 -A) gives the signatures that they expect'
            )
        return self

    def enforce(self, limit: str, amount: float, what: str, advice: str = "") -> None:
        """Refuse an amount that is past the named limit, and say which setting raises it."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise TooLargeError(
                "limit_exceeded",
                f"{what}: {amount:,} is past the limit of {allowed:,}. "
                f"Send less, or raise REPRIOR_{limit.upper()}. {advice}".rstrip(),
            )

    def enforce_shape(self, rows: int, columns: int, stored_values: int | None = None) -> None:
        """Refuse a table that is too large. A sparse matrix gives its `stored_values`, and counts by them."""
        if stored_values is None:
            self.enforce("max_columns", columns, "Columns")
            cells = rows * columns
        else:
            self.enforce("max_sparse_columns", columns, "Columns")
            cells = stored_values
        self.enforce("max_rows", rows, "Rows")
        self.enforce("max_cells", cells, "Cells")
        self.enforce("max_unpacked_bytes", 8 * cells, "Unpacked bytes")
