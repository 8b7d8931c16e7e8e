"""The control: a linear classifier on the mean of the aspect's tokens, or of a whole review's."""

from torch import Tensor, nn

from kabsa.config.settings import Fraction, ModelSettings
from kabsa.features.batch import Batch
from kabsa.models.base import Model, pool_aspect_states


class PlainSettings(ModelSettings):
    dropout: Fraction


class Plain(Model):
    settings: PlainSettings
    has_bf16_head = True

    def build(self) -> None:
        self.dropout = nn.Dropout(self.settings.dropout)
        self.classifier = nn.Linear(self.encoder.hidden, len(self.inputs.labels))

    def classify(self, states: Tensor, batch: Batch) -> Tensor:
        return self.classifier(self.dropout(pool_aspect_states(states, batch)))
