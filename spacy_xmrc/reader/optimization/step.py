"""The one training step, which `spacy train` and `spacy xmrc train` both drive."""

import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...abstention.negatives import NEGATIVE_RATIO, WindowCounts, generate_negatives, sum_counts
from ...data.formats.marked_documents import LIST_KIND
from ...records import Item, Passage, filter_questions
from ..answerability_head import add_head, has_head
from ..batching import Batch, collate_windows, group_by_length
from ..model import Reader
from ..network import add_lora, freeze_lower_layers
from ..runtimes.torch_encoder import TorchEncoder
from ..settings import Tuning
from ..windows import Window, append_paired_windows
from .cuda_graphs import CudaGraphCache, compile_layers, uncompile_layers
from .dropout import set_dropout
from .loss import Targets, collate_targets
from .targets import apply_list_targets, apply_null_weight, apply_soft_targets, label_windows

# A few unanswerable questions do not teach a reader when to abstain.
_MIN_UNANSWERABLE_FRACTION = 0.05
# A smaller batch is balanced together with the questions before it.
_MIN_BALANCED_QUESTIONS = 16

LabelledQuestion = tuple[Item, list[Window]]


class StepSettings(NamedTuple):
    """AdamW's settings for one step. A `max_grad_norm` of 0 turns clipping off."""

    learn_rate: float
    betas: tuple[float, float]
    eps: float
    weight_decay: float
    max_grad_norm: float


class GradientAccumulator:
    """Accumulates summed loss over any number of windows, then steps on its mean."""

    def __init__(self, reader: Reader, tuning: Tuning) -> None:
        self.reader = reader
        self.encoder = reader.require_torch()
        self._label_windows = partial(label_windows, answerless_share=tuning.answerless_share)
        self._window_count = self._question_count = self._unanswerable_count = 0
        self._could_abstain = reader.metadata.abstention.may_abstain
        self._recent_counts: list[WindowCounts] = []
        self._accumulated: list[Window] = []
        self._dropout: float | None = None
        self._graph_cache: CudaGraphCache | None = None
        self._accelerated = False
        self._weights = _select_trainable_weights(self.encoder, tuning)
        # One buffer at a fixed address, which processes can sum and CUDA graphs can write to.
        sizes = [weight.numel() for weight in self._weights]
        self._gradient = torch.zeros(sum(sizes), device=self.encoder.device)
        self._gradients = list(self._gradient.split(sizes))
        for weight, gradient in zip(self._weights, self._gradients, strict=True):
            weight.grad = gradient.view_as(weight)
        matrices = [weight for weight in self._weights if weight.ndim > 1]
        biases_and_norms = [weight for weight in self._weights if weight.ndim <= 1]
        self._optimizer = torch.optim.AdamW(matrices, fused=True)
        self._optimizer.add_param_group({"params": biases_and_norms, "weight_decay": 0.0})

    def accelerate(self, *, compiled: bool) -> None:
        """Replay passes as CUDA graphs where there can be any, and compile the layers if asked."""
        if self.encoder.uses_packing and self.encoder.device.type == "cuda":
            self._graph_cache = CudaGraphCache(self.encoder.device)
        if compiled:
            compile_layers(self.encoder.network)
        self._accelerated = compiled or self._graph_cache is not None

    def label_passages(self, passages: Sequence[Passage]) -> Iterator[LabelledQuestion]:
        """Each labelled question with its training windows; none if its answer fits no window.

        For a reader that may abstain, generated unanswerable questions follow.
        """
        passages = filter_questions(passages, lambda item: item.is_trainable)
        labelled = list(self._label_questions(passages))
        if self._could_abstain:
            labelled = self._balance_classes(passages, labelled)
        else:
            may_abstain = self._unanswerable_count >= max(
                1, _MIN_UNANSWERABLE_FRACTION * self._question_count
            )
            policy = self.reader.metadata.abstention._replace(may_abstain=may_abstain)
            self.reader.metadata = self.reader.metadata.replace_abstention(policy)
        return iter(labelled)

    def _label_questions(self, passages: Sequence[Passage]) -> Iterator[LabelledQuestion]:
        for item, windows in self.reader.build_training_examples(passages):
            answers = item.answers or ()
            if windows:  # a blank text or question teaches nothing
                self._question_count += 1
                self._unanswerable_count += not answers
            if item.is_predicted and len(answers) > 1:
                best = self._label_windows(windows, answers[:1])
                yield item, [apply_soft_targets(window, answers) for window in best]
            elif item.kind == LIST_KIND:
                yield item, list(map(apply_list_targets, self._label_windows(windows, answers)))
            else:
                yield item, self._label_windows(windows, answers)

    def _balance_classes(
        self, passages: Sequence[Passage], labelled: Sequence[LabelledQuestion]
    ) -> list[LabelledQuestion]:
        """Add negatives and weight the positives, as `abstention/negatives.py` explains."""
        counts = [_count_windows(item, windows) for item, windows in labelled]
        counts = [*self._recent_counts, *counts][-max(len(counts), _MIN_BALANCED_QUESTIONS) :]
        positive_count, negative_count, generated_count = sum_counts(counts)
        generated = []
        if positive_count and self.reader.accepts_new_text:
            # A pseudo-label is an answer that the reader gives already, so it needs no negative.
            gold = filter_questions(passages, lambda item: not item.is_predicted)
            shortfall = NEGATIVE_RATIO - negative_count / positive_count
            negatives = generate_negatives(gold, shortfall, random.Random(random.random()))
            generated = [pair for pair in self._label_questions(negatives) if pair[1]]
        if generated:
            added_count = sum(len(windows) for _, windows in generated)
            counts[-1] = counts[-1]._replace(generated=added_count)
            generated_count += added_count
        self._recent_counts = counts[-_MIN_BALANCED_QUESTIONS:]
        weight = min(1.0, (negative_count + generated_count) / max(1, positive_count))
        weighted = [
            (item, [apply_null_weight(w, weight) for w in windows]) for item, windows in labelled
        ]
        return weighted + generated

    def accumulate(self, windows: Sequence[Window], *, dropout: float) -> Tensor:
        """Add the windows' gradients. Their summed loss stays on the device."""
        encoder = self.encoder
        if dropout != self._dropout or not encoder.network.training:
            set_dropout(encoder.network.train(), dropout)
            self._dropout = dropout
        discarded: Sequence[Window] = ()
        while True:
            try:
                self._add_gradients(discarded)
                loss = self._add_gradients(windows)
                break
            except torch.OutOfMemoryError:
                encoder.training_limits = encoder.training_limits.halve_for([*discarded, *windows])
                self._graph_cache = self._graph_cache and CudaGraphCache(encoder.device)
                warnings.warn("Out of memory, so each step now takes more passes.", stacklevel=1)
            except RuntimeError as error:  # as with no C compiler, or no Triton
                if not self._accelerated:
                    raise
                uncompile_layers(encoder.network)
                self._graph_cache, self._accelerated = None, False
                warnings.warn(f"Continuing without acceleration: {str(error)[:300]}", stacklevel=1)
            # A failed pass has added some of its gradients, so the whole step starts again.
            self._gradient.zero_()
            discarded = self._accumulated
        self._accumulated += windows
        self._window_count += len(windows)
        return loss

    def _add_gradients(self, windows: Sequence[Window]) -> Tensor:
        device, graph_cache = self.encoder.device, self._graph_cache
        total = torch.zeros((), device=device)
        for group in group_by_length(windows, self.encoder.training_limits):
            batch_windows = append_paired_windows([windows[index] for index in group])
            batch = collate_windows(
                batch_windows, self.reader.tokenizer, device, round_shapes=graph_cache is not None
            )
            tensors = (*collate_targets(batch_windows, device), *batch)
            if graph_cache is None:
                total += self._run_backward(*tensors)
            else:
                total += graph_cache(self._run_backward, tensors, settings=self._dropout)
        return total

    def _run_backward(self, *tensors: Tensor) -> Tensor:
        split = len(Targets._fields)
        loss = self.encoder.compute_loss(Batch(*tensors[split:]), Targets(*tensors[:split]))
        loss.backward()
        return loss.detach()

    def get_state(self) -> dict[str, Tensor]:
        """Every tensor that a step changes. Writing to them restores an earlier state."""
        tensors = {}
        for number, weight in enumerate(self._weights):
            moments = self._optimizer.state[weight]
            if not moments:  # as AdamW's first step would make them
                moments["step"] = torch.zeros((), device=weight.device)
                moments.update(
                    exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight)
                )
            named = {"weight": weight.detach(), **moments}
            tensors.update({f"{number}.{name}": tensor for name, tensor in named.items()})
        return tensors

    def reduce_gradients(self, all_reduce: Callable[[Tensor], None], *, window_count: int) -> None:
        """Sum the gradients of all processes, which together read `window_count` windows."""
        all_reduce(self._gradient)
        self._window_count = window_count

    def step(self, settings: StepSettings) -> None:
        if not self._window_count:
            return
        # One factor both averages and clips, so the gradients are rewritten only once.
        scale = torch.full((), 1 / self._window_count, device=self.encoder.device)
        if settings.max_grad_norm:
            norm = nn.utils.get_total_norm(self._gradients)
            scale = torch.minimum(scale, settings.max_grad_norm / norm)
        self._gradient.mul_(scale)
        for group in self._optimizer.param_groups:
            group.update(lr=settings.learn_rate, betas=settings.betas, eps=settings.eps)
        self._optimizer.param_groups[0]["weight_decay"] = settings.weight_decay
        self._optimizer.step()
        self._gradient.zero_()
        self._accumulated, self._window_count = [], 0
        self.reader.metadata = self.reader.metadata.mark_trained()
        self.encoder.invalidate_frozen_copy()


def _count_windows(item: Item, windows: Sequence[Window]) -> WindowCounts:
    positive_count = sum(bool(window.targets) for window in windows)
    is_unanswerable = bool(windows) and not item.answers
    return WindowCounts(positive_count, len(windows) - positive_count + is_unanswerable)


def _select_trainable_weights(encoder: TorchEncoder, tuning: Tuning) -> list[nn.Parameter]:
    network = encoder.network.requires_grad_(True)
    if tuning.answerability_head and not has_head(network):
        add_head(network)
        encoder.invalidate_frozen_copy()
    if tuning.freeze_layers:
        freeze_lower_layers(network, tuning.freeze_layers)
    embeddings = network.get_input_embeddings()
    if tuning.lora_rank:
        add_lora(network, tuning.lora_rank)
    elif tuning.freeze_embeddings:
        embeddings.requires_grad_(False)
    # A dense gradient of the whole table for each pass would be mostly zeros, and slow.
    embeddings.sparse = encoder.device.type == "cpu"
    return [weight for weight in network.parameters() if weight.requires_grad]
