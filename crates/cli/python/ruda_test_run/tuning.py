"""Has Triton's autotuner launch each configuration once, and take the winner that the simulator names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from triton.runtime.autotuner import Autotuner

from . import card
from .driver import trials


class Contest:
    """Stands for the benchmark of one autotuner. Each time is 1 until the last is in, and the winner's is then set to 0."""

    def __init__(self, count: int) -> None:
        self.left = count
        # For each launch, the times of its configuration.
        self.times: list[list[float]] = []

    def __call__(self, launch: Callable[[], object], quantiles: tuple[float, ...]) -> list[float]:
        trials.launches = 0
        try:
            launch()
            times = [1.0] * len(quantiles)
            self.times += [times] * trials.launches
        finally:
            trials.launches = None
        return times

    def close_one(self) -> None:
        self.left -= 1
        if self.left == 0 and self.times:
            winner = self.times[card.ask("rudaTestChooseTrial")]
            winner[:] = [0.0] * len(winner)


def install() -> None:
    own_prune, own_bench = Autotuner.prune_configs, Autotuner._bench

    def prune(tuner: Any, named: dict[str, object]) -> Any:
        # What a model of speed drops may win on another card. Times that are made up must not reach the disk, nor real ones skip a check.
        tuner.perf_model, tuner.cache_results = None, False
        configs = own_prune(tuner, named)
        # A tuning that an error has cut short may have left its trials.
        card.ask("rudaTestChooseTrial")
        tuner.do_bench = Contest(len(configs))
        return configs

    def bench(tuner: Any, *given: object, **named: object) -> Any:
        times = own_bench(tuner, *given, **named)
        tuner.do_bench.close_one()
        return times

    Autotuner.prune_configs, Autotuner._bench = prune, bench
