"""The one trainer, from its run loop down to its loss."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from time import perf_counter
from typing import Any, ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from clans_env.agents.modules.calls import seeded
from clans_env.agents.modules.state import copy_of, fill, tensors_of
from clans_env.agents.policy import Policy, check_players
from clans_env.agents.registry import load_policy
from clans_env.batch.memory import check_room, keep_freed_memory
from clans_env.endgames.measure import while_training
from clans_env.learn.modules import (
    Actor,
    buffers_of,
    check_device,
    freeze,
    gather_statistics,
    layers_with_buffers,
    set_to_play,
)
from clans_env.learn.moves import Moves, take
from clans_env.learn.network import DivergenceError
from clans_env.learn.optimizers import make_optimizers
from clans_env.learn.ranks import ALONE, Ranks
from clans_env.learn.rollouts import Collector, load_opponents, log_of, probe_of, win_share
from clans_env.learn.runs import WEIGHTS_FILE, Saveable, TrainingRun
from clans_env.learn.settings import TrainingSettings, name_of

_BYTES_PER_MOVE = 12_000  # at the peak of a rollout
_UPDATES_TO_AGREE = 16  # ranks drift apart, since unlike machines round differently
_STATISTICS_PASSES = 4  # after each update, on a minibatch each


class Trainer:
    """One rank's network, optimisers and games. Another algorithm overrides some of its methods.

    Whatever a subclass adds to `networks` is shared and saved too. What it adds to `optimizers`
    is stepped too, at its own learning rate, which anneals.
    """

    algorithms: ClassVar[tuple[str, ...]] = ("mmd", "ppo")

    def __init__(
        self, network: nn.Module, settings: TrainingSettings, ranks: Ranks = ALONE
    ) -> None:
        if settings.algorithm not in self.algorithms:
            raise ValueError(
                f"{type(self).__name__} runs {' or '.join(self.algorithms)}, not "
                f"{settings.algorithm}. Set the algorithm to that, or use Trainer for mmd and ppo, "
                "and RNaD for rnad."
            )
        self.settings, self.ranks, self.step = settings, ranks, 0
        self.stride = settings.games * settings.horizon * len(settings.counts)
        # A sequence is not split, and each seat's last move has no sequel yet.
        least = 1 if hasattr(network, "initial_memory") else max(settings.horizon - 5, 1)
        if settings.games // ranks.count * least < settings.minibatches:
            raise ValueError(f"{ranks.count} ranks need more --games, to fill their minibatches.")
        needed = self.stride // ranks.count * _BYTES_PER_MOVE
        check_room(settings.games, needed, "Lower --games or --horizon.")

        self.device = check_device(ranks.own_device(settings.device))
        self.rng = np.random.default_rng([settings.seed, self.step, ranks.rank])
        self.network: Any = network.to(self.device)  # a subclass may call whatever it has
        set_to_play(network)
        self.average = self.copy(network) if settings.averaging else network
        self.networks = {"network": network}
        if settings.averaging:
            self.networks["average"] = self.average
        self._probe = probe_of(settings.rulesets()[0], settings.env_version)
        self.optimizers = make_optimizers(network, settings.muon, self._probe)
        self._ours = tuple(self.optimizers)
        self.opponents = load_opponents(settings)
        self.fields = [load_policy(each) for each in settings.fields]
        for policy, players in product([*self.opponents[0], *self.fields], settings.counts):
            check_players(policy, players)
        self.collectors: list[Any] = []
        self._figures: dict[str, list[Tensor | float]] = defaultdict(list)

    def run(self, open_run: Callable[[], TrainingRun]) -> Policy:
        """Train to the end, and return the policy. Rank 0 alone resumes, evaluates and saves."""
        if self.ranks.rank:
            for _ in self.updates():
                pass
            return self.policy()
        with open_run() as run:
            run.restore(self.networks, self.optimizers)
            self.step = run.step
            if run.checkpoint_due:  # it was stopped during an evaluation
                self._checkpoint(run)
            elif self.step >= self.settings.steps:
                run.save_policy(cast(Saveable, self.policy()))
            for figures in self.updates():
                run.advance(self.stride, figures)
                if run.checkpoint_due:
                    self._checkpoint(run)
        print(f"The weights are in {run.folder / WEIGHTS_FILE}.")
        return self.policy()

    def updates(self) -> Iterator[dict[str, float]]:
        """Train from rank 0's state to the end. Yield this rank's figures after each update."""
        settings, ranks = self.settings, self.ranks
        self.step = ranks.share(self.step)
        ranks.copy_states(*self.networks.values(), *self.optimizers)
        self.rng = np.random.default_rng([settings.seed, self.step, ranks.rank])
        keep_freed_memory()
        while self.step < settings.steps:
            start = perf_counter()
            with seeded(int(self.rng.integers(2**63)), self.device):
                played = self.collect()
                self.update(played)
                self.step += self.stride
                self._move_average()
                self._gather_statistics(played)
            if self.step // self.stride % _UPDATES_TO_AGREE == 0:
                ranks.copy_states(*self.networks.values())
            self.log({"speed/moves a second": self.stride / (perf_counter() - start)})
            figures, self._figures = self._figures, defaultdict(list)
            yield {name: float(sum(each) / len(each)) for name, each in figures.items()}

    @torch.no_grad()
    def collect(self) -> Sequence[Moves]:
        """Play with the present network. Return `Moves` for each player count.

        A subclass with a loss of its own may return any named tuples of arrays.
        """
        settings, played = self.settings, []
        if not self.collectors:
            shared = self.ranks.part_of(settings.games), self.opponents, settings, self.rng
            self.collectors = [Collector(rules, *shared) for rules in settings.rulesets()]
        for collector in self.collectors:
            rollout = collector.play(self.network)
            moves = rollout.moves._replace(magnet=self.magnet(rollout.moves))
            values, costs = self.values(moves), self.costs(moves)
            played.append(rollout._replace(moves=moves).credit(values, costs, settings.gae_lambda))
            self._describe(played[-1])
        return played

    def magnet(self, moves: Moves) -> Tensor | None:
        """Return the moving average's log-probabilities, in the moves for which it has a price."""
        if not (self.settings.magnet or self.settings.guess_magnet):
            return None
        if moves.memory is not None:
            return moves.replay(self.average)[0]
        magnet, actor = moves.log_probs.cpu().numpy().copy(), Actor(self.average)
        seen, masks = (each.cpu().numpy().view(np.int8) for each in moves.inputs)
        priced = np.flatnonzero(moves.placing.cpu() | bool(self.settings.guess_magnet))
        for first in range(0, len(priced), self.settings.games):
            rows = priced[first : first + self.settings.games]
            magnet[rows] = log_of(actor.probabilities(seen[rows], masks[rows]))
        return torch.from_numpy(magnet).to(self.device)

    def values(self, moves: Moves) -> Tensor:
        """Return the values (B,) from which advantages are measured. A critic may give its own."""
        return moves.values

    def costs(self, moves: Moves) -> Tensor:
        """Return the reward (B,) that each move takes from its maker, for the others to share."""
        return torch.zeros_like(moves.values)

    def update(self, played: Sequence[Moves]) -> None:
        """Take a step of gradient descent for each minibatch, which has a part of every batch."""
        settings, parameters = self.settings, []
        for optimizer, rate in zip(self.optimizers, self.learning_rates(), strict=True):
            for group in optimizer.param_groups:
                ratio = group.setdefault("ratio", group["lr"] / (optimizer.defaults["lr"] or 1))
                group["lr"] = ratio * rate  # a subclass may give its groups different rates
                parameters += group["params"]
        for _ in range(settings.epochs):
            orders = [
                torch.from_numpy(self.rng.permutation(len(each[0]))).long() for each in played
            ]
            for part in range(settings.minibatches):
                for parameter in parameters:
                    parameter.grad = None
                for moves, order in zip(played, orders, strict=True):
                    if len(rows := order[part :: settings.minibatches]):
                        torch.autograd.backward(self.loss(take(moves, rows)))
                self.ranks.average_gradients(parameters)
                norm = nn.utils.clip_grad_norm_(parameters, 1.0)
                if not norm.isfinite():
                    raise DivergenceError
                for optimizer in self.optimizers:
                    optimizer.step()
                self.log({"train/gradient_norm": norm})
        self.log({"train/learning_rate": self.learning_rate()})

    def loss(self, moves: Moves) -> Tensor:
        """Return a minibatch's loss."""
        log_probs, values = moves.replay(self.network)
        policy_loss = self.policy_losses(moves, log_probs)
        value_loss = (values - moves.returns).square()
        self.log({"train/policy_loss": policy_loss, "train/value_loss": value_loss}, moves.weights)
        losses = policy_loss + self.settings.value_weight * value_loss
        return moves.mean(losses + self.penalties(moves, log_probs))

    def policy_losses(self, moves: Moves, log_probs: Tensor) -> Tensor:
        """Return PPO's loss for each move, given the network's log-probabilities now."""
        log_ratios = moves.taken(log_probs) - moves.taken(moves.log_probs)
        return -self.surrogate(log_ratios, moves.advantages, moves.weights)

    def penalties(self, moves: Moves, log_probs: Tensor) -> Tensor:
        """Return what each move pays for too little entropy or exploration, and `divergences`."""
        settings = self.settings
        # The prices of entropy shrink with the equal share, as a move's stakes do.
        scale = (1 + (settings.early_entropy - 1) * self._remaining()) * 2 / moves.players
        prices = scale * moves.by_phase(settings.placement_entropy, settings.guess_entropy)
        # All are expectations under the policy, so one sum serves. Its gradient lies in the
        # probabilities alone, since their logarithms' gradients have a mean of 0.
        with torch.no_grad():
            divergences = [(price, to) for price, to in self.divergences(moves) if to is not None]
            nats = log_probs * sum((price for price, _ in divergences), prices)[..., None]
            for price, reference in divergences:
                nats.addcmul_(price[..., None], reference, value=-1)
        paid = (log_probs.softmax(dim=-1) * nats).sum(dim=-1)
        # KL(uniform ‖ policy). Unlike entropy, it still pulls on a guess that has been given up.
        fading = max(1 - self.step / settings.steps, 0) ** 2
        if pull := settings.exploration * fading * 2 / moves.players:
            legal = moves.action_masks.view(torch.int8).to(log_probs)
            surprise = -(log_probs * legal).sum(dim=-1) / legal.sum(dim=-1)
            paid = paid + moves.by_phase(0, pull) * surprise
        return paid

    def divergences(self, moves: Moves) -> list[tuple[Tensor, Tensor | None]]:
        """Return each price (B,) of a KL(policy ‖ other), with the other's log-probabilities."""
        settings = self.settings
        # Which of its own cards to turn up is a choice that a seat cannot make without looking.
        price = moves.by_phase(0, settings.information_penalty * 2 / moves.players)
        found = [(price.masked_fill(~moves.guessing, 0), moves.redrawn)]
        if settings.algorithm == "mmd":
            # The step of mirror descent, and the pull without which mixed moves would cycle.
            found.append((moves.by_phase(settings.kl_weight, settings.kl_weight), moves.log_probs))
            found.append((moves.by_phase(settings.magnet, settings.guess_magnet), moves.magnet))
        return found

    def surrogate(self, log_ratios: Tensor, advantages: Tensor, weights: Tensor) -> Tensor:
        """Return PPO's clipped objective for each move. Log its diagnostics, under `weights`."""
        ratios, clip = log_ratios.exp(), self.settings.clip
        clipped = ratios.clamp(1 - clip, 1 + clip)
        with torch.no_grad():
            approx_kl = ratios - 1 - log_ratios
        self.log({"train/approx_kl": approx_kl, "train/clip_fraction": clipped != ratios}, weights)
        return torch.minimum(ratios * advantages, clipped * advantages)

    def learning_rate(self) -> float:
        return self.settings.learning_rate * self._remaining()

    def learning_rates(self) -> list[float]:
        return [
            self.learning_rate() if each in self._ours else each.defaults["lr"] * self._remaining()
            for each in self.optimizers
        ]

    @staticmethod
    def copy(network: nn.Module) -> nn.Module:
        """Return a deep copy, even of a network that is compiled or keeps its activations."""
        return copy_of(network)

    def policy(self) -> Policy:
        """Return a frozen copy of the moving average of the weights."""
        return cast(Policy, freeze(self.average, self.settings.env_version, self._probe))

    def evaluate(self, run: TrainingRun, policy: Policy) -> None:
        """Add points to the learning curve, at a checkpoint."""
        for spec, field in zip(self.settings.fields, self.fields, strict=True):
            for rules in dict.fromkeys(self.settings.rulesets()):
                share = win_share(policy, field, rules, self.settings)
                run.record(name_of(spec), rules.num_players, share)
        # A game that is too large to solve at every checkpoint may be worth it at the last.
        game, moves = self.settings.rulesets()[0], self.settings.steps
        moves //= self.settings.checkpoints if self.step < moves else 1
        # The solved game is a lone one, which a network that trains on series never sees.
        if self.settings.series == 1 and (found := while_training(policy, game, moves)):
            run.record_exploitability(found.mean)

    @torch.no_grad()
    def log(self, figures: Mapping[str, Tensor | float], weights: Tensor | None = None) -> None:
        """Note numbers, or weighted means of tensors. TensorBoard gets their means by update."""
        for name, value in figures.items():
            self._figures[name].append(value + 0 if weights is None else _mean(value, weights))

    def _remaining(self) -> float:
        return 1 - self.settings.anneal * self.step / self.settings.steps

    def _checkpoint(self, run: TrainingRun) -> None:
        self.evaluate(run, policy := self.policy())
        run.save(self.networks, self.optimizers, cast(Saveable, policy))

    def _describe(self, moves: Moves) -> None:
        unexplained, variance = (
            moves.mean((each - moves.mean(each)).square())
            for each in (moves.advantages, moves.returns)
        )
        self.log({"train/explained_variance": 1 - unexplained / (variance + 1e-12)})
        surprise, guesses = -moves.taken(moves.log_probs), moves.weights * ~moves.placing
        self.log({"train/entropy": surprise}, moves.weights)
        for phase, weights in ("placement", moves.weights - guesses), ("guess", guesses):
            self.log({f"{phase} entropy/{moves.players} players": surprise}, weights)
        if moves.redrawn is not None:
            shown = -surprise - moves.taken(moves.redrawn)
            self.log(
                {f"guess information/{moves.players} players": shown}, guesses * moves.guessing
            )

    @torch.no_grad()
    def _move_average(self) -> None:
        weight = self.stride / max(self.stride, self.settings.averaging * self.step)
        for slow, fast in zip(self.average.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(fast, weight) if slow.is_floating_point() else slow.copy_(fast)

    @torch.no_grad()
    def _gather_statistics(self, played: Sequence[object]) -> None:
        """Show these moves to layers such as BatchNorm. The average has statistics of its own."""
        if not layers_with_buffers(self.network):
            return
        size = max(self.stride // self.ranks.count // self.settings.minibatches, 2)
        batches = [
            take(moves, torch.from_numpy(self.rng.permutation(len(moves.actions))[:size]).long())
            for moves in [each for each in played if isinstance(each, Moves)] * _STATISTICS_PASSES
        ]
        gather_statistics(self.network, [each.replay for each in batches])
        if self.average is not self.network:
            own = gather_statistics(self.average, [each.replay for each in batches])
            # Any other buffer is the network's, such as a normaliser that a subclass has set.
            live = {
                name: each for name, each in buffers_of(self.network).items() if name not in own
            }
            fill(self.average, tensors_of(self.average) | live)


def _mean(values: Tensor | float, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-12)
