"""The share of a job that is done."""

from reprior.core.terminal import ProgressCallback


class ProgressMeter:
    """A job is a sequence of phases. Each is given a share of the whole, and counts its own units of work."""

    def __init__(self, report: ProgressCallback | None) -> None:
        self._report = report or (lambda stage, fraction: None)
        self._end = 0.0
        self.begin(0.0, 1)

    def begin(self, until: float, units: float) -> None:
        """Begin a phase of this many `units`, at whose end the share `until` of the job is done."""
        self._start = self._end
        self._end = until
        self._done = 0.0
        self._units = units

    def begin_part(self, share: float, units: float) -> None:
        """Begin a phase that takes this share of what is left."""
        self.begin(self._end + share * (1 - self._end), units)

    def advance(self, stage: str, units: float = 1) -> None:
        self._done += units
        self.show(stage)

    def show(self, stage: str, under_way: float = 0) -> None:
        """Report the stage. `under_way` counts units of a step that has not ended yet."""
        share = min((self._done + under_way) / self._units, 1)
        self._report(stage, self._start + (self._end - self._start) * share)
