"""Models that follow the proportions of the rows that they predict."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from reprior.client.answers import History, ModelInfo, SnapshotInfo, StreamInfo, StreamPredictions
from reprior.client.collection import Collection, Id, NamedCollection, id_of
from reprior.client.models import rows_body
from reprior.core.keywords import takes_fields, without_nones
from reprior.core.naming import Naming
from reprior.core.options import PredictOptions
from reprior.core.read_options import ReadOptions
from reprior.core.stream_options import StreamOptions


class Snapshots(Collection[SnapshotInfo]):
    def create(self) -> SnapshotInfo:
        return self._ask("POST", self._route)


class Streams(NamedCollection[StreamInfo]):
    @takes_fields(Naming, StreamOptions, code="invalid_request")
    def create(self, model: Id, *, snapshot_every: int | None = None, **fields: Any) -> StreamInfo:
        """Open a stream on the service.

        Parameters
        ----------
        model : str, ModelInfo or NameInfo
        snapshot_every : int, optional
            The steps between automatic snapshots.

        Returns
        -------
        StreamInfo

        Examples
        --------
        >>> stream = client.streams.create(model_id)
        >>> round(client.streams.predict(stream, X).target_prior["sick"], 2)
        0.05
        """
        body = {"model": id_of(model), "snapshot_every": snapshot_every, **fields}
        return self._ask("POST", self._route, json=without_nones(body))

    @takes_fields(PredictOptions, ReadOptions, code="invalid_request")
    def predict(
        self,
        stream: Id,
        rows: Any,
        *,
        metadata: Any = None,
        idempotency_key: str | None = None,
        learn: bool | None = None,
        **fields: Any,
    ) -> StreamPredictions:
        """Learn from the rows once, however often they are sent, and predict them.

        Parameters
        ----------
        stream : str or StreamInfo
        learn : bool, optional
            False only predicts.
        idempotency_key : str, optional
            Your own keeps that promise across a restart of your program.

        Returns
        -------
        StreamPredictions
            Predictions, with the stream's `step` and `target_prior`.
        """
        with rows_body(rows, metadata, {"learn": learn, **fields}) as body:
            key = idempotency_key or uuid.uuid4().hex
            return self._transport.ask(StreamPredictions, "POST", self._at(stream, "/predict"), key=key, **body)

    def history(self, stream: Id) -> History:
        """The stream's past proportions, and the steps at which they changed."""
        return self._transport.ask(History, "GET", self._at(stream, "/history"))

    def set_rules(
        self, stream: Id, rules: Sequence[Mapping[str, Any]], webhook: str | None = None, *, revision: str | None = None
    ) -> StreamInfo:
        """Such as `[{"class": "fraud", "above": 0.03}]`. The stream's `alerts` show what has fired."""
        body = without_nones({"rules": rules, "webhook": webhook, "revision": revision})
        return self._ask("PUT", self._at(stream, "/rules"), json=body, repeatable=True)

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
