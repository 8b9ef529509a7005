"""Settings of the model and its sampler."""

from dataclasses import dataclass

from ddmafs_spark.config.fields import Group, setting
from ddmafs_spark.errors import UserError

PAPER_CLUSTERS, ADAPTIVE_CLUSTERS = 30, 5000


@dataclass(frozen=True)
class ModelSettings(Group):
    """What is fitted, and for how long."""

    method: str = setting("adaptive", "adaptive, or the published sampler", choices=("adaptive", "paper"))
    n_clusters: int | None = setting(None, "exactly this many clusters of short texts (default: inferred)", at_least=1)
    max_clusters: int | None = setting(
        None, "upper bound on the finest topics (default: 5000; 30 for paper)", at_least=1
    )
    resolution: float = setting(1.0, "higher gives more, finer clusters", above=0)
    iterations: int | None = setting(None, "sweeps over the corpus (default: by the trace; 2000 for paper)", at_least=1)
    seed: int = setting(0, "the same seed, settings and rows give the same result", at_least=0, at_most=2**63 - 1)
    search_size: int = setting(
        100_000, "most short texts that the driver searches; more start on a sample", at_least=100
    )
    alpha: float = setting(0.1, "concentration of the cluster weights", above=0)
    sigma: float = setting(0.7, "a word is discriminative when its mean gamma is above this", at_least=0, at_most=1)
    burn_in: int | None = setting(None, "paper: sweeps left out of the averages (default: a quarter)", at_least=0)
    beta: float = setting(0.1, "paper: prior count of a word in a cluster", above=0)
    background_prior: float = setting(0.1, "paper: prior count of a word in the background (lambda)", above=0)
    omega: float = setting(0.01, "paper: prior probability that a word is discriminative", at_least=0, at_most=1)
    metropolis_steps: int = setting(200, "paper: proposals to flip a word in each sweep (R)", at_least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "paper" and (self.n_clusters is not None or self.resolution != 1):
            raise UserError(
                "--n-clusters and --resolution need --method adaptive. With --method paper, set --max-clusters."
            )
        if self.n_clusters is not None and self.n_clusters > self.cluster_limit:
            raise UserError(
                f"--n-clusters {self.n_clusters} is above the limit of {self.cluster_limit}. Raise --max-clusters."
            )

    @property
    def cluster_limit(self) -> int:
        """The upper bound on clusters, K."""
        return self.max_clusters or (PAPER_CLUSTERS if self.method == "paper" else ADAPTIVE_CLUSTERS)
