"""The operator's settings. Each field is read from REPRIOR_<NAME>."""

import base64
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AnyHttpUrl, BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reprior.core.errors import TooLargeError

GIB = 2**30


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(split_commas)]


class Settings(BaseSettings):
    # URLs and keys hold secrets, so a validation error must not echo its input.
    model_config = SettingsConfigDict(env_prefix="REPRIOR_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path("reprior-data")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)
    api_keys: SecretStr | None = None
    webhook_urls: Annotated[list[AnyHttpUrl], NoDecode, BeforeValidator(split_commas)] = Field([], repr=False)
    webhook_secret: SecretStr | None = Field(None, min_length=16)

    webhook_signature: Literal["plain", "standard"] = "plain"
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    mixed_precision: bool = False
    image_encoders: CommaList = Field(["facebook/dinov2-small"], min_length=1)
    text_encoders: CommaList = Field(
        ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"],
        min_length=1,
    )

    classifiers: CommaList = []

    max_upload_bytes: PositiveInt = 20 * GIB
    max_unpacked_bytes: PositiveInt = 50 * GIB
    max_json_bytes: PositiveInt = 64 * 2**20
    max_artifact_bytes: PositiveInt = 2 * GIB
    max_pixels: PositiveInt = 120_000_000
    max_rows: PositiveInt = 50_000_000
    max_columns: PositiveInt = 50_000
    max_sparse_columns: PositiveInt = 2**21
    max_cells: PositiveInt = 2_000_000_000
    max_column_bytes: PositiveInt = 4 * GIB
    max_classes: PositiveInt = 5_000
    max_estimate_scores: PositiveInt = 2_000_000
    max_predict_rows: PositiveInt = 100_000
    max_queued_jobs: PositiveInt = 1_000
    max_job_seconds: PositiveFloat = 24 * 3600
    max_attempts: PositiveInt = 3
    max_model_memory_bytes: PositiveInt = 8 * GIB
    max_predict_seconds: PositiveFloat = 60
    loaded_models: PositiveInt = 8

    lease_seconds: PositiveFloat = 15
    webhook_retry_seconds: PositiveFloat = 15
    retention_days: PositiveFloat | None = None
    orphan_seconds: PositiveFloat = 24 * 3600

    @model_validator(mode="after")
    def _webhooks_can_be_signed(self) -> Self:
        if self.webhook_urls and self.webhook_secret is None:
            raise ValueError("REPRIOR_WEBHOOK_URLS needs REPRIOR_WEBHOOK_SECRET, with which the calls are signed")
        try:
            _ = self.webhook_key
        except ValueError:
            raise ValueError(
                "the standard signature needs a REPRIOR_WEBHOOK_SECRET of whsec_ and then Base64"
            ) from None
        return self

    @property
    def webhook_key(self) -> bytes:
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        if self.webhook_signature == "plain":
            return secret.encode()
        encoded = secret.removeprefix("whsec_").rstrip("=")
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)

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
        """A sparse matrix counts by its `stored_values`."""
        cells = rows * columns if stored_values is None else stored_values
        self.enforce("max_columns" if stored_values is None else "max_sparse_columns", columns, "Columns")
        self.enforce("max_rows", rows, "Rows")
        self.enforce("max_cells", cells, "Cells")
        self.enforce("max_unpacked_bytes", 8 * cells, "Unpacked bytes")
