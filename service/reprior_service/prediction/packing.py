"""A sandbox's messages as safetensors, which keeps every bit of an array and can hold no code.

The message's JSON is one of the tensors. Where the message has an array, the JSON has that array's name.
"""

from typing import Annotated, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

Message = TypeVar("Message", bound=BaseModel)
JSON_TENSOR = "json"


def _set_aside(array: np.ndarray, info: SerializationInfo[dict[str, np.ndarray]]) -> str:
    name = str(len(info.context))
    info.context[name] = np.ascontiguousarray(array)
    return name


def _take_back(value: str | np.ndarray, info: ValidationInfo[dict[str, np.ndarray]]) -> np.ndarray:
    return value if isinstance(value, np.ndarray) else info.context[value]


Array = Annotated[np.ndarray, PlainValidator(_take_back), PlainSerializer(_set_aside)]


def packed(message: BaseModel) -> bytes:
    tensors: dict[str, np.ndarray] = {}
    text = message.model_dump_json(context=tensors)
    tensors[JSON_TENSOR] = np.frombuffer(text.encode(), np.uint8)
    return safetensors.numpy.save(tensors)


def unpacked(data: bytes, message_type: type[Message]) -> Message:
    tensors = safetensors.numpy.load(data)
    return message_type.model_validate_json(tensors[JSON_TENSOR].tobytes(), context=tensors)
