"""Score what users would pick today on the thirteen corpora: NMI, and the clusters found.

python -m benchmarks.today DATA --work WORK

The systems that need sentence vectors get those that the product gets in benchmarks.quality.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.preprocessing import normalize

from benchmarks.corpora import MINILM, TABLES, Case, vectors_of
from benchmarks.harness import Runs, count_found, nmi, parser, print_table
from benchmarks.rivals.kmeans import k_means
from ddmafs_spark.spark.session import local_session

Sources = dict[str, pa.Table]

_open = ExitStack()


def mllib(sources: Sources, vectors: np.ndarray, n_clusters: int, seed: int, is_lda: bool) -> np.ndarray:
    """KMeans on TF-IDF rows of length 1, or LDA and each text's largest topic. Both see the long documents too."""
    from pyspark.ml import Pipeline
    from pyspark.ml.clustering import LDA, KMeans
    from pyspark.ml.feature import IDF, CountVectorizer, Normalizer, RegexTokenizer, StopWordsRemover
    from pyspark.ml.functions import vector_to_array

    texts = pa.concat_tables(sources.values()).select(["text"]).to_pandas()
    rows = _session().createDataFrame(texts.reset_index())
    words = [
        RegexTokenizer(inputCol="text", outputCol="all", pattern=r"(?U)\W+", minTokenLength=2),
        StopWordsRemover(inputCol="all", outputCol="words", locale="en_US"),
        CountVectorizer(inputCol="words", outputCol="counts", minDF=2),
    ]
    counts = Pipeline(stages=words).fit(rows).transform(rows).select("index", "counts").cache()
    if is_lda:
        lda = LDA(featuresCol="counts", k=n_clusters, seed=seed, subsamplingRate=0.25, learningOffset=4)
        shares = lda.fit(counts).transform(counts).select("index", vector_to_array("topicDistribution").alias("all"))
        found = shares.selectExpr("index", "array_position(all, array_max(all)) AS prediction")
    else:
        stages = [IDF(inputCol="counts", outputCol="weighted"), Normalizer(inputCol="weighted", outputCol="features")]
        found = Pipeline(stages=[*stages, KMeans(k=n_clusters, seed=seed)]).fit(counts).transform(counts)
    return found.select("index", "prediction").toPandas().sort_values("index").prediction.to_numpy()


def bertopic(sources: Sources, vectors: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    """BERTopic's defaults on the short texts."""
    from bertopic import BERTopic

    np.random.seed(seed)
    return without_outliers(
        np.array(BERTopic().fit_transform(sources["short"]["text"].to_pylist(), vectors)[0]), vectors
    )


def evoc(sources: Sources, vectors: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    """EVoC's defaults on the short texts."""
    from evoc import EVoC

    return without_outliers(EVoC(random_state=seed).fit_predict(vectors), vectors)


def without_outliers(clusters: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Give each outlier to the cluster with the nearest mean vector."""
    centres = normalize([vectors[clusters == one].mean(axis=0) for one in range(clusters.max() + 1)])
    return np.where(clusters < 0, (vectors @ centres.T).argmax(axis=1), clusters)


SYSTEMS: dict[str, Callable[[Sources, np.ndarray, int, int], np.ndarray]] = {
    "EVoC": evoc,
    "BERTopic": bertopic,
    "k-means*": lambda sources, vectors, n_clusters, seed: k_means(vectors, n_clusters, seed),
    "MLlib KMeans*": partial(mllib, is_lda=False),
    "MLlib LDA*": partial(mllib, is_lda=True),
}


def run_system(folder: Path, case: Case, name: str, seed: int) -> tuple[float, int]:
    """NMI, and the clusters found."""
    sources, classes = case.load(folder, seed)
    vectors = vectors_of(folder / case.corpus / "short.parquet", MINILM)
    clusters = SYSTEMS[name](sources, vectors, len(set(classes)), seed)[: len(classes)]
    return nmi(classes, clusters), count_found(clusters)


def rows_of(runs: Runs, names: list[str]) -> Iterator[list[str]]:
    """A row for each corpus, and their mean."""
    cases = TABLES["inferred"]
    figures = np.array(
        [[np.mean(runs.each_seed(run_system, runs.data, case, name), axis=0) for case in cases] for name in names]
    )
    for case, row in zip(cases, figures.swapaxes(0, 1), strict=True):
        yield [case.title, *(f"{score:.3f} ({found:.0f})" for score, found in row)]
    yield ["Mean", *(f"{one[:, 0].mean():.3f}" for one in figures)]


@cache
def _session() -> Any:
    return _open.enter_context(local_session(False, {}))


if __name__ == "__main__":
    options = parser(__doc__, SYSTEMS, seeds=1, processes=1).parse_args()
    with _open:
        print_table(["Corpus", *options.parts], rows_of(Runs.of(options), options.parts))
