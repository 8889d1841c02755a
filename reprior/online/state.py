"""A stream's state: named arrays, and their bytes."""

import numpy as np
import safetensors.numpy

from reprior.core.errors import InvalidInputError

FORMAT_VERSION = 1
# A step makes a new state, and changes no array in place.
State = dict[str, np.ndarray]


def step_of(state: State) -> int:
    return int(state["times"][-1, 0])


def rows_of(state: State) -> int:
    """The number of rows in the steps that have closed."""
    return int(state["times"][-1, 1])


def prediction_state(state: State) -> State:
    """The small part of a state that a prediction rests on."""
    small = {name: state[name] for name in ("target_prior", "head", "strength") if name in state}
    return small | {"times": state["times"][-1:]}


def to_bytes(state: State) -> bytes:
    arrays = {name: np.require(values, requirements="C") for name, values in state.items()}
    return safetensors.numpy.save(arrays | {"format_version": np.array(FORMAT_VERSION)})


def from_bytes(data: bytes) -> State:
    try:
        state = safetensors.numpy.load(data)
        version = state.pop("format_version").item()
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise damaged() from error
    if version != FORMAT_VERSION:
        raise InvalidInputError(
            "stream_version",
            f"The stream has format version {version}, and this Reprior reads {FORMAT_VERSION}. Upgrade Reprior.",
        )
    return state


def damaged() -> InvalidInputError:
    return InvalidInputError("bad_stream", "This is not a whole stream. Give a file that Stream.save wrote.")
