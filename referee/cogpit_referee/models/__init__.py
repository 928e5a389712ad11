"""What stands behind the gateway: providers, the model table, prices, and the one service that makes calls.

Only this package reads a real key.
"""

from cogpit_referee.models.api.chat_requests import why_untranslatable
from cogpit_referee.models.api.messages import MALFORMED, blocks_in, error_of, tokens_in
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.endpoints import variables_holding
from cogpit_referee.models.model import Model
from cogpit_referee.models.prices import Tokens
from cogpit_referee.models.providers import PROVIDERS
from cogpit_referee.models.service.calls import AnswerCache, Call, CallKeys, Delivery, Upstream
from cogpit_referee.models.service.ledger import Ledger
from cogpit_referee.models.service.model_service import ModelService, Payer, Served, Stakes
from cogpit_referee.models.table import ModelTable

__all__ = [
    "MALFORMED",
    "PROVIDERS",
    "AnswerCache",
    "Call",
    "CallKeys",
    "Delivery",
    "Ledger",
    "Model",
    "ModelService",
    "ModelTable",
    "Outcome",
    "Payer",
    "Served",
    "Stakes",
    "Tokens",
    "Trouble",
    "Upstream",
    "blocks_in",
    "error_of",
    "tokens_in",
    "variables_holding",
    "why_untranslatable",
]
