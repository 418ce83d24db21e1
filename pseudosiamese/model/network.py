"""Two pairs of unshared 8-5-1 branches, and the decision module that combines their deviations."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

INPUT_COUNT, HIDDEN_UNIT_COUNT = 8, 5
MARGIN = 0.9
# Inputs enter as (surprisal / 9) ** 1.5. The power lets one hard fact outweigh many faint hints, and puts a
# surprisal that flags alone at one.
SURPRISAL_SCALE, SURPRISAL_EXPONENT = 9.0, 1.5


class _ExpParametrization(nn.Module):
    """Stores a weight as its logarithm, which keeps it positive."""

    def forward(self, log_weights: Tensor) -> Tensor:
        return log_weights.exp()

    def right_inverse(self, weights: Tensor) -> Tensor:
        return weights.log()


def _constrain_positive(*layers: nn.Module) -> None:
    for layer in layers:
        register_parametrization(layer, "weight", _ExpParametrization())


class Branch(nn.Module):
    """8 inputs, 5 PReLU units, 1 sigmoid output. Its weights are positive, so no input can lower its output.

    It starts close to a plain sum of its inputs, which is a good detector before any training.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(INPUT_COUNT, HIDDEN_UNIT_COUNT, dtype=torch.float64)
        self.activation = nn.PReLU(HIDDEN_UNIT_COUNT, init=0.5, dtype=torch.float64)
        self.output = nn.Linear(HIDDEN_UNIT_COUNT, 1, dtype=torch.float64)
        with torch.no_grad():
            # One unit weights all inputs equally; each of the others emphasizes two inputs.
            pairs = torch.eye(HIDDEN_UNIT_COUNT - 1).repeat_interleave(2, dim=1)
            self.hidden.weight.copy_(torch.cat([torch.ones(1, INPUT_COUNT), 0.25 + pairs]))
            self.hidden.bias.copy_(torch.tensor([0, -0.1, -0.1, -0.1, -0.1]))
            self.output.weight.copy_(torch.tensor([[2.0, 1, 1, 1, 1]]))
            self.output.bias.fill_(-4)
        _constrain_positive(self.hidden, self.activation, self.output)

    def forward(self, surprisals: Tensor) -> Tensor:
        logits = self.output(
            self.activation(self.hidden((surprisals / SURPRISAL_SCALE) ** SURPRISAL_EXPONENT))
        ).squeeze(-1)
        # Far out, the sigmoid is approached slowly, or the strongest cases would all tie at one.
        return torch.sigmoid(logits.clamp(max=6) + torch.log1p((logits - 6).relu()))


class BranchPair(nn.Module):
    """One role's branches: the left takes the behaviour being judged, the right normal behaviour.

    ``references`` are normal samples from training, used where a journal has no history to match.
    """

    references: Tensor

    def __init__(self, references: Tensor) -> None:
        super().__init__()
        self.left, self.right = Branch(), Branch()
        self.register_buffer("references", references)

    def forward(self, surprisals: Tensor, matched_references: Tensor, reference_indices: Tensor) -> Tensor:
        """Return each row's deviation: the Euclidean distance between the two outputs.

        ``reference_indices`` gives each row's index in ``matched_references``, or -1 for ``references``.
        """
        outputs = torch.cat([self.right(matched_references), self.right(self.references).mean()[None]])
        # A reference above the output for no evidence would make a little evidence look better than none.
        outputs = torch.minimum(outputs, self.left(torch.zeros_like(self.references[:1])))
        return (self.left(surprisals) - outputs[reference_indices]).abs()


class DecisionModule(nn.Module):
    """A logistic model of the two deviations' log odds, rising in both."""

    def __init__(self) -> None:
        super().__init__()
        self.combine = nn.Linear(2, 1, dtype=torch.float64)
        with torch.no_grad():
            self.combine.weight.fill_(1)
            self.combine.bias.fill_(4)
        _constrain_positive(self.combine)

    def compute_log_odds(self, deviations: Tensor) -> Tensor:
        return self.combine(torch.logit(0.015 + 0.984 * deviations)).squeeze(-1)

    def forward(self, deviations: Tensor) -> Tensor:
        """Scores from rows of (author deviation, reviewer deviation)."""
        return torch.sigmoid(self.compute_log_odds(deviations))


def max_pool_by_submission(deviations: Tensor, submission: Tensor, submissions: int) -> Tensor:
    """The largest deviation among each submission's rows."""
    return deviations.new_zeros(submissions).scatter_reduce(0, submission, deviations, "amax")


def compute_contrastive_loss(distances: Tensor, misconduct: Tensor, margin: float = MARGIN) -> Tensor:
    """Return d^2 / 2 for a clean sample and max(0, margin - d)^2 / 2 for misconduct."""
    return torch.where(misconduct, (margin - distances).relu(), distances) ** 2 / 2
