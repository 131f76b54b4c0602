"""What a run measured, and the targets that it is held to."""

from dataclasses import asdict, dataclass, field
from statistics import median


@dataclass(frozen=True)
class Target:
    """The time of the fastest of `slower`, divided by that of `faster`, should be within the bounds."""

    what: str
    slower: tuple[str, ...]
    faster: str
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class Work:
    title: str
    targets: list[Target] = field(default_factory=list)
    samples: dict[str, list] = field(default_factory=dict)
    most_mb: int | None = None
    shows_cpu: bool = False

    def add(self, contender, sample):
        self.samples.setdefault(contender, []).append(sample)

    def summary(self):
        contenders = {name: _summary(samples) for name, samples in self.samples.items()}
        for name, samples in self.samples.items() if self.shows_cpu else ():
            contenders[name]["cpu"] = round(median(sample.cpu_seconds for sample in samples), 4)
            contenders[name]["lines"] = max(len(sample.output.splitlines()) for sample in samples)
        targets = []
        for target in self.targets:
            ratios = {
                ratio: round(min(contenders[name][key] for name in target.slower) / contenders[target.faster][key], 2)
                for ratio, key in (("ratio", "median"), ("cpu_ratio", "cpu"))
                if key in contenders[target.faster]
            }
            targets.append({**asdict(target), **ratios})
        return {"title": self.title, "contenders": contenders, "targets": targets, "most_mb": self.most_mb}


def _summary(samples):
    seconds = [sample.seconds for sample in samples]
    return {
        "median": round(median(seconds), 4),
        "min": round(min(seconds), 4),
        "max": round(max(seconds), 4),
        "runs": len(samples),
        "requests": round(median(sample.requests for sample in samples)),
        "peak_mb": round(max(sample.peak_mb for sample in samples)),
    }


def rotated(items, round_number):
    """Each round starts with another contender, so that none always meets the freshest server."""
    items = list(items)
    start = round_number % len(items)
    return items[start:] + items[:start]
