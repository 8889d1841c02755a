"""How results, audits and series show themselves at a prompt and in a notebook."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


class Viewable:
    # The views are imported when they are used, since the client starts without polars and the templates.

    def frames(self) -> "dict[str, pl.DataFrame]":
        """Each of its tables as a data frame, by name. An interval gives two columns, which end in `low` and `high`."""
        from reprior.report.frames import frames_of

        return frames_of(self._viewed())

    def to_frame(self) -> "pl.DataFrame":
        """The first of `frames`."""
        return next(iter(self.frames().values()))

    def __repr__(self) -> str:
        from reprior.report.summaries import summary_of

        return "\n".join(summary_of(self._viewed()))

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        from reprior.report.notebook import view_of

        return view_of(self._viewed())

    def _viewed(self) -> object:
        """The figures to show, for an object that only holds them."""
        return self
