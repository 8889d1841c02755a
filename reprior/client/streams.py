"""Models that follow the proportions of the rows that they predict."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from reprior.client.answers import History, ModelInfo, SnapshotInfo, StreamInfo, StreamPredictions
from reprior.client.collection import Collection, Id, NamedCollection, id_of
from reprior.client.models import PREDICT_FIELDS, rows_body
from reprior.core.keywords import picked, refusing_unknown
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ColumnType, Kind, ScoreType
from reprior.core.stream_options import StreamOptions

STREAM_FIELDS = ("name", "tags", "snapshot_every", *StreamOptions.model_fields)


class Snapshots(Collection[SnapshotInfo]):
    def create(self) -> SnapshotInfo:
        return self._ask("POST", self._route)


class Streams(NamedCollection[StreamInfo]):
    @refusing_unknown("invalid_request")
    def create(
        self,
        model: Id,
        *,
        name: str | None = None,
        tags: Sequence[str] | None = None,
        snapshot_every: int | None = None,
        method: str | None = None,
        horizon: int | None = None,
        hint: str | None = None,
        step_rows: int | None = None,
        max_move: float | None = None,
        target_prior: Mapping[str, float] | None = None,
        costs: Mapping[str, Mapping[str, float]] | None = None,
    ) -> StreamInfo:
        """Open a stream on the service.

        Parameters
        ----------
        model : str, ModelInfo or NameInfo
        name, tags : optional
            For people.
        snapshot_every : int, optional
            The steps between automatic snapshots. The other parameters are those of `reprior.Stream`.

        Returns
        -------
        StreamInfo

        Examples
        --------
        >>> stream = client.streams.create(model_id)
        >>> round(client.streams.predict(stream, X).target_prior["sick"], 2)
        0.05
        """
        fields = picked(locals(), STREAM_FIELDS)
        return self._ask("POST", self._route, json={"model": id_of(model), **fields})

    @refusing_unknown("invalid_request")
    def predict(
        self,
        stream: Id,
        rows: Any,
        *,
        metadata: Any = None,
        idempotency_key: str | None = None,
        learn: bool | None = None,
        target_prior: Mapping[str, float] | None = None,
        costs: Mapping[str, Mapping[str, float]] | None = None,
        coverage: float | None = None,
        kind: Kind | None = None,
        label_column: str | None = None,
        label_type: Literal["auto", "string"] | None = None,
        label_kind: LabelKind | None = None,
        class_order: Sequence[Any] | None = None,
        id_column: str | None = None,
        group_column: str | None = None,
        domain_column: str | None = None,
        ignore_columns: Sequence[str] | None = None,
        column_types: Mapping[str, ColumnType] | None = None,
        decimal: Literal[".", ","] | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        sheet: str | None = None,
        score_type: ScoreType | None = None,
        score_columns: Sequence[str] | None = None,
        positive_class: str | int | None = None,
        confidence_column: str | None = None,
        missing_labels: Sequence[Any] | str | int | None = None,
        first_index: int | None = None,
    ) -> StreamPredictions:
        """Learn from the rows once, however often they are sent, and predict them.

        Parameters
        ----------
        stream : str or StreamInfo
        learn : bool, optional
            False only predicts.
        idempotency_key : str, optional
            Your own keeps that promise across a restart of your program. The rest are as for `models.predict`.

        Returns
        -------
        StreamPredictions
            Predictions, with the stream's `step` and `target_prior`.
        """
        with rows_body(rows, metadata, picked(locals(), ["learn", *PREDICT_FIELDS])) as body:
            key = idempotency_key or uuid.uuid4().hex
            return self._transport.ask(StreamPredictions, "POST", self._at(stream, "/predict"), key=key, **body)

    def history(self, stream: Id) -> History:
        """The stream's past proportions, and the steps at which they changed."""
        return self._transport.ask(History, "GET", self._at(stream, "/history"))

    def set_rules(self, stream: Id, rules: Sequence[Mapping[str, Any]], webhook: str | None = None) -> StreamInfo:
        """Such as `[{"class": "fraud", "above": 0.03}]`. The stream's `alerts` show what has fired."""
        return self._ask("PUT", self._at(stream, "/rules"), json={"rules": rules, "webhook": webhook}, repeatable=True)

    def pause(self, stream: Id) -> StreamInfo:
        """Go on predicting, but stop learning."""
        return self._ask("POST", self._at(stream, "/pause"), repeatable=True)

    def resume(self, stream: Id) -> StreamInfo:
        """Learn again after a pause."""
        return self._ask("POST", self._at(stream, "/resume"), repeatable=True)

    def snapshots(self, stream: Id) -> Snapshots:
        """The stream's saved states, as a collection that also has `create`."""
        return Snapshots(self._transport, self._at(stream, "/snapshots"), SnapshotInfo)

    def rollback(self, stream: Id, snapshot: Id) -> StreamInfo:
        """Go back to a snapshot's state."""
        return self._ask("POST", self._at(stream, "/rollback"), json={"snapshot": id_of(snapshot)})

    def freeze(self, stream: Id, name: str | None = None) -> ModelInfo:
        """The stream as it is now, as a model of its own."""
        return self._transport.ask(ModelInfo, "POST", self._at(stream, "/freeze"), json={"name": name})
