from .api import adapt as adapt
from .artifact.model import Model as Model
from .artifact.model import Prediction as Prediction
from .artifact.model import load as load
from .assessment.from_scores import estimate as estimate
from .audit.audit import Audit as Audit
from .audit.measuring import measure as measure
from .classifier import LabelShiftClassifier as LabelShiftClassifier
from .classifier import target_scorer as target_scorer
from .client import Client as Client
from .core.errors import ConflictError as ConflictError
from .core.errors import ForbiddenError as ForbiddenError
from .core.errors import InvalidInputError as InvalidInputError
from .core.errors import NotFoundError as NotFoundError
from .core.errors import QueueFullError as QueueFullError
from .core.errors import RepriorError as RepriorError
from .core.errors import TooLargeError as TooLargeError
from .core.errors import UnavailableError as UnavailableError
from .core.results import Result as Result
from .monitoring import Series as Series
from .monitoring import compare as compare
from .online.stream import Stream as Stream
from .pipeline.adaptation import Adaptation as Adaptation

__version__: str
