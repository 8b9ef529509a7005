"""Set the product beside what users would pick today: NMI, clusters found and seconds, from raw text.

python -m benchmarks.today DATA --work WORK

Nothing else should run on the machine meanwhile. Start-up is left out: sessions, imports, loading and compiling.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.corpora import TABLES, Case
from benchmarks.harness import Runs, count_found, nmi, parser, print_table
from benchmarks.rivals.kmeans import k_means
from ddmafs_spark.spark.session import local_session
from ddmafs_spark.workflows.in_process import fit_texts

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Sources = dict[str, pa.Table]

_open = ExitStack()


def ours(sources: Sources, n_clusters: int, seed: int, is_told: bool) -> np.ndarray:
    """The default method, in process."""
    rows = fit_texts(sources, seed=seed, n_clusters=n_clusters if is_told else None)[1]
    return rows["cluster"].fill_null(-1).to_numpy()


def mllib(sources: Sources, n_clusters: int, seed: int, is_lda: bool) -> np.ndarray:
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


def encoder_k_means(sources: Sources, n_clusters: int, seed: int) -> np.ndarray:
    """The short texts' sentence embeddings, and k-means."""
    return k_means(_encoder().encode(sources["short"]["text"].to_pylist()), n_clusters, seed)


def bertopic(sources: Sources, n_clusters: int, seed: int) -> np.ndarray:
    """BERTopic's defaults on the short texts, with each outlier then given to the topic of the nearest embedding."""
    from bertopic import BERTopic

    np.random.seed(seed)
    texts, model = sources["short"]["text"].to_pylist(), BERTopic(embedding_model=_encoder())
    vectors = _encoder().encode(texts)
    topics = model.fit_transform(texts, vectors)[0]
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return np.array(topics)


SYSTEMS: dict[str, Callable[[Sources, int, int], np.ndarray]] = {
    "ddmafs": partial(ours, is_told=False),
    "BERTopic": bertopic,
    "ddmafs*": partial(ours, is_told=True),
    "MiniLM*": encoder_k_means,
    "MLlib KMeans*": partial(mllib, is_lda=False),
    "MLlib LDA*": partial(mllib, is_lda=True),
}


def run_system(folder: Path, case: Case, name: str, seed: int) -> tuple[float, int, float]:
    """NMI, clusters found and seconds."""
    _warm_up(folder, name)
    sources, classes = case.load(folder, seed)
    started = time.perf_counter()
    clusters = SYSTEMS[name](sources, len(set(classes)), seed)[: len(classes)]
    return nmi(classes, clusters), count_found(clusters), time.perf_counter() - started


def rows_of(runs: Runs, names: list[str]) -> Iterator[list[str]]:
    """A row for each corpus, and one for all."""
    cases = TABLES["inferred"]
    figures = np.array(
        [[np.mean(runs.each_seed(run_system, runs.data, case, name), axis=0) for case in cases] for name in names]
    )
    for case, row in zip(cases, figures.swapaxes(0, 1), strict=True):
        yield [case.title, *(f"{score:.3f} ({found:.0f}), {seconds:.1f} s" for score, found, seconds in row)]
    yield ["Mean NMI, total time", *(f"{one[:, 0].mean():.3f}, {one[:, 2].sum():.0f} s" for one in figures)]


@cache
def _warm_up(folder: Path, name: str) -> None:
    SYSTEMS[name](Case("", "papers3", "papers3").load(folder, 0)[0], 3, 0)


@cache
def _session() -> Any:
    return _open.enter_context(local_session(False, {}))


@cache
def _encoder() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER, device="cpu")


if __name__ == "__main__":
    options = parser(__doc__, SYSTEMS, seeds=1, processes=1).parse_args()
    with _open:
        print_table(["Corpus", *options.parts], rows_of(Runs.of(options), options.parts))
