"""Learning from a sample which category each text of a fit belongs to. docs/method/categories.md explains it.

A category's *prototype* is the sum of its description and its examples. Cosines with the prototypes say which texts
fit no category, and they are each text's prior in some soft sweeps of a mixture with one component for each category.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from ddmafs_spark.corpus.embeddings import chunks
from ddmafs_spark.kernels.scoring import UNIT
from ddmafs_spark.mixture.counts import Counts, selection
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.partition import topic_scores, weighted
from ddmafs_spark.model.closeness import cosines as cosines_of
from ddmafs_spark.model.labelling import Encoded
from ddmafs_spark.model.points import Points
from ddmafs_spark.model.topics import TopicModel

NO_CATEGORY = -1
_NOTHING = 2.0**-20
# The examples that a description counts for.
DESCRIPTION_WEIGHT = 3
# The power of its fit by which a text adds to a description. Less lets in the texts of neighbouring subjects.
FOCUS = 10
# The least cosine of a description with some topic's centre, over that of a text with its own topic's.
LEAST_MEANING = 0.4
# The nats of prior for a cosine of 1, and the power of the likelihood beside it, over that of a probability.
PRIOR_NATS, POWER = 10, 2
# A text is scored against the counts of the other folds, or it would stay wherever it started.
SWEEPS, FOLDS = 8, 4
# The texts whose mean cosine is a category's best.
BEST_TEXTS = 20
# The bounds of the cut-off, and the best cosine below which it falls, since cosines then tell little.
CUT_OFFS, CLEAR_COSINE = (0.4, 0.75), 0.6
# Of a described category's own texts, this times the square of a cut-off lie below it.
FRINGE = 0.4
# The share of texts near the cut-off that is taken at its face value.
EVEN_SHARE = 0.3
# Two sets of texts are of one topic if their cosines with each other are this share of those within each.
SAME_TOPIC = 0.8
# What the prior on words weighs in the sweeps, as a share of the mean category.
PRIOR_SHARE = 0.1


@dataclass(frozen=True)
class Scale:
    """Turns cosines into *fits*, which are 0 for the mean text, and about 1 for a category's best texts.

    Attributes:
        offsets, gains: (S, C) and (S, 1), which give each source's cosines a mean of 0 and a like spread.
        of_topics: (K, C) the mean of such cosines in each of the model's components. It is half of a text's fit.
        bests: (C,) the cosine of each category's best texts.
    """

    offsets: np.ndarray
    gains: np.ndarray
    of_topics: np.ndarray
    bests: np.ndarray

    @classmethod
    def of(cls, model: TopicModel, cosines: np.ndarray, source: np.ndarray, components: np.ndarray) -> "Scale":
        """From a sample's (D, C) cosines."""
        is_short, offsets = ~model.fit.parameters.is_long[source], _means(cosines, source, len(model.sources))
        cosines = cosines - offsets[source]
        spreads = np.sqrt(_means(np.square(cosines), source, len(offsets)).mean(axis=1, keepdims=True)) + 1e-9
        gains = spreads[source[is_short]].mean() / spreads
        of_topics = _means(cosines * gains[source], components, model.fit.counts.n_components)
        mixed = (cosines * gains[source] + of_topics[components])[is_short] / 2
        return cls(offsets, gains, of_topics, np.maximum(np.sort(mixed, axis=0)[-BEST_TEXTS:].mean(axis=0), _NOTHING))

    def centred(self, cosines: np.ndarray, source: np.ndarray) -> np.ndarray:
        """Cosines that can be compared between sources."""
        return (cosines - self.offsets[source]) * self.gains[source]

    def fits(self, centred: np.ndarray, components: np.ndarray) -> np.ndarray:
        """A category whose best texts are poor stays below 1."""
        return (centred + self.of_topics[components]) / 2 / np.sqrt(self.bests * _usual(self.bests))


@dataclass(frozen=True)
class Sorter:
    """Puts texts into categories.

    Attributes:
        least_fits: (K,) what a text of each component must exceed for some category, or else it has none.
    """

    prototypes: Points
    scale: Scale
    least_fits: np.ndarray
    parameters: Parameters
    temperature: np.ndarray

    def sorted(self, texts: Encoded, components: np.ndarray) -> np.ndarray:
        """(D,) each text's category, or `NO_CATEGORY`. `components` are those that the model gives the texts."""
        cosines = self.scale.centred(texts.points(texts.smoothed) @ self.prototypes, texts.source)
        fits_none = self.scale.fits(cosines, components).max(axis=1) <= self.least_fits[components]
        best = _logits(texts, cosines, self.parameters, self.temperature).argmax(axis=1)
        return np.where(fits_none, NO_CATEGORY, best)


def learn_sorter(
    model: TopicModel,
    texts: Encoded,
    components: np.ndarray,
    described: Points,
    examples: np.ndarray,
    is_pinned: np.ndarray,
) -> Sorter:
    """Learn from a sample of the model's texts.

    Args:
        described: each category's description, which may be zeros.
        examples: (D,) the category that each text is an example of, or `NO_CATEGORY`.
        is_pinned: (D,) the examples that stay in their categories through the sweeps.
    """
    points, is_short = texts.points(texts.smoothed), ~model.fit.parameters.is_long[texts.source]
    cosines = _cosines(points, described, examples)[1]
    first = Scale.of(model, cosines, texts.source, components)
    described = _widened(described, points, first.bests, first.fits(first.centred(cosines, texts.source), components))
    sums, cosines, rests = _cosines(points, described, examples)
    scale = Scale.of(model, cosines, texts.source, components)
    cosines = scale.centred(cosines, texts.source)
    fits = scale.fits(cosines, components)
    if model.settings.model.n_clusters:
        least_fits = np.where(_least_fitting(model, fits, components), np.inf, -np.inf)
    else:
        # An example has also raised the cosines of its topic's other texts, which are half of its fit.
        rows, own = np.flatnonzero(rests), examples[rests > 0]
        raised, held_out = scale.of_topics[components[rows], own], cosines[rows]
        by_itself = _mean_cosines(points, scale.gains[texts.source, 0], components, rows)
        held_out[np.arange(len(rows)), own] += (raised * np.sqrt(sums.squares[own]) - by_itself) / rests[rows] - raised
        shown = scale.fits(held_out, components[rows]).max(axis=1)
        # Long documents fit more surely than short texts, so they cannot show that the fringe is narrow.
        least = min(_least_fit(fits, some, _usual(first.bests), is_short) for some in (shown, shown[is_short[rows]]))
        least_fits = _undivided(least, points, fits.max(axis=1), components, len(scale.of_topics))
    is_inside, temperature = fits.max(axis=1) > least_fits[components], model.fit.temperature / POWER
    parameters = _swept(model, texts, cosines, is_inside, np.where(is_pinned, examples, NO_CATEGORY), temperature)
    return Sorter(sums.unit(), scale, least_fits, parameters, temperature)


def _widened(described: Points, points: Points, bests: np.ndarray, fits: np.ndarray) -> Points:
    """Each description with the texts that fit it best, which have the words that it lacks. Poor ones add little."""
    trust = np.minimum(bests / _usual(bests[described.squares > 0]), 1) ** 2 * (described.squares > 0)
    members = sp.diags(np.clip(fits.max(axis=1), 0, 1) ** FOCUS) @ selection(fits.argmax(axis=1), len(bests))
    return (described + points.summed(members).unit().summed(sp.diags(trust))).unit()


def _usual(bests: np.ndarray) -> float:
    """The median, without the categories that no text is like."""
    return float(np.median(bests[bests > _NOTHING])) if (bests > _NOTHING).any() else _NOTHING


def meanings(model: TopicModel, embeddings: np.ndarray) -> np.ndarray:
    """The descriptions' vectors in the model's space. One that is near no topic becomes zeros, and leaves its words.

    They are not centred: descriptions are unlike the texts in style, so the mean text is no centre for them.
    """
    assert model.space
    vectors, sums = embeddings @ model.space.axes.T, model.fit.counts.vectors.sum(axis=0)
    tightness = np.linalg.norm(sums[:, :-1], axis=1).sum() / (UNIT * sums[:, -1].sum())
    nearest = cosines_of(vectors[:, None], (model.members @ sums[:, :-1])[None]).max(axis=1)
    return vectors * (nearest >= LEAST_MEANING * tightness)[:, None]


def prototype_sums(points: Points, described: Points, examples: np.ndarray) -> Points:
    """For each category, the sum of its description and of the points that are its examples."""
    n_categories = len(described.vectors)
    descriptions = described.summed(DESCRIPTION_WEIGHT * sp.identity(n_categories))
    return descriptions + points.summed(selection(examples, n_categories))


def _cosines(points: Points, described: Points, examples: np.ndarray) -> tuple[Points, np.ndarray, np.ndarray]:
    """The prototypes' sums and the texts' (D, C) cosines with them. An example is left out of its own, if it can be.

    Last comes (D,) the length of what is then left of that sum, or 0 for any other text.
    """
    sums, rows = prototype_sums(points, described, examples), np.flatnonzero(examples != NO_CATEGORY)
    cosines, own, squares = points @ sums.unit(), examples[rows], points.squares[rows]
    products = cosines[rows, own] * np.sqrt(sums.squares[own])
    rest = sums.squares[own] - 2 * products + squares
    rests, has_rest = np.zeros(len(examples)), rest > 0.5
    rests[rows[has_rest]] = np.sqrt(rest[has_rest])
    cosines[rests > 0, own[has_rest]] = (products - squares)[has_rest] / rests[rests > 0]
    return sums, cosines, rests


def _mean_cosines(points: Points, gains: np.ndarray, components: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of some rows, its mean cosine with the other texts of its component, each times its gain."""
    sizes = np.bincount(components)
    sums, products = points.summed(sp.diags(gains) @ selection(components, len(sizes))), np.zeros(len(rows))
    for part in chunks(len(rows), len(sizes)):
        products[part] = np.take_along_axis(points[rows[part]] @ sums, components[rows[part], None], axis=1)[:, 0]
    return (products - (gains * points.squares)[rows]) / np.maximum(sizes[components[rows]] - 1, 1)


def _least_fit(fits: np.ndarray, examples: np.ndarray, best_cosine: float, is_short: np.ndarray) -> float:
    """The fit below which lie as many texts as seem to belong to no category.

    Such a text fits its best category about as well as the others fit their second best, which gives a cut-off. The
    share of texts below it is then lessened by that of the categories' own, their *fringe*. The best fits of the
    `examples` show that, to within a standard error.
    """
    second, first = np.sort(np.pad(fits, ((0, 0), (1, 0)), constant_values=-1), axis=1)[:, -2:].T
    cut_off = np.clip(np.quantile(second[first >= np.median(first)], 0.9), *CUT_OFFS)
    # Where cosines tell little the cut-off falls. The fringe stays as wide, since many of a category's texts score 0.
    lowered, n_examples = min(best_cosine / CLEAR_COSINE, 1) ** 2, len(examples)

    def outside(cut: float) -> float:
        n_below = np.sum(examples < lowered * cut)
        # Their error is by Laplace's rule, since a few examples of which none lies below the cut are no certainty.
        chance = (n_below + 1) / (n_examples + 2)
        fringe = (n_below + np.sqrt(n_examples * chance * (1 - chance)) + FRINGE * cut**2) / (n_examples + 1)
        return max(np.mean(first[is_short] < lowered * cut) - fringe, 0) / max(1 - fringe, 1e-9)

    # Near the cut-off, a small excess is mostly a wide fringe, and a large one hides further texts above it.
    share = min(max(outside(cut_off / 2), outside(cut_off) ** 2 / EVEN_SHARE), 1)
    return float(min(np.quantile(first[is_short], share, method="lower"), lowered * cut_off)) if share else -np.inf


def _undivided(least: float, points: Points, fits: np.ndarray, components: np.ndarray, n_components: int) -> np.ndarray:
    """(K,) the least fit in each component. One whose texts are alike on both sides of it goes whole, with the most."""
    sides = [selection(np.where(side, components, -1), n_components) for side in (fits > least, fits <= least)]
    (above, below), sizes = (points.summed(one) for one in sides), [one.T @ points.squares for one in sides]
    # The mean cosines of two different texts: within each side, and between the two.
    within = [(one.squares - n) / np.maximum(n * (n - 1), 1) for one, n in zip((above, below), sizes, strict=True)]
    between = ((above + below).squares - above.squares - below.squares) / np.maximum(2 * sizes[0] * sizes[1], 1)
    are_alike = between > SAME_TOPIC * np.sqrt(np.maximum(within[0] * within[1], 0))
    return np.where(are_alike, np.where(sizes[0] > sizes[1], -np.inf, np.inf), least)


def _least_fitting(model: TopicModel, fits: np.ndarray, components: np.ndarray) -> np.ndarray:
    """(K,) the components of the clusters that fit worst, as many as leave the number of clusters as it is."""
    means = _means(fits.max(axis=1, keepdims=True), model.cluster_of[components], len(model.clusters))[:, 0]
    return np.isin(model.cluster_of, np.argsort(means, kind="stable")[: max(len(means) - fits.shape[1], 0)])


def _swept(
    model: TopicModel,
    texts: Encoded,
    cosines: np.ndarray,
    is_inside: np.ndarray,
    pins: np.ndarray,
    temperature: np.ndarray,
) -> Parameters:
    """The mixture of the categories. One that is no text's nearest stays closed, or it would drift to another topic."""
    is_pinned, n_categories = pins != NO_CATEGORY, cosines.shape[1]
    nearest = np.where(is_pinned, pins, cosines.argmax(axis=1))[is_pinned | (is_inside & (cosines.max(axis=1) > 0))]
    closed = np.where(np.isin(np.arange(n_categories), nearest) | (not len(nearest)), 0, -np.inf)

    def means(counts: Counts) -> Parameters:
        beta = PRIOR_SHARE * counts.tokens.sum() / n_categories / model.prior.mass
        found = model.parameters_for(counts, replace(model.prior, beta=max(beta, 1e-6)))
        return replace(found, log_weights=found.log_weights + closed)

    folds = [np.arange(first, len(pins), FOLDS) for first in range(FOLDS)]
    # At first a text counts only where it is nearer than the mean text, so that a narrow category starts small.
    logits, parts = PRIOR_NATS * (cosines - (cosines <= 0)) + closed, [texts[fold] for fold in folds]
    for left in range(SWEEPS, -1, -1):
        shares = softmax(logits, axis=1) * (is_inside & ~is_pinned)[:, None]
        # Small shares would only make the counts dense.
        shares = sp.csr_matrix(shares * (20 * shares > shares.max(axis=1, keepdims=True))) + selection(
            pins, n_categories
        )
        counts = [counts_of(part, shares[fold], len(model.sources)) for part, fold in zip(parts, folds, strict=True)]
        for at, fold in enumerate(folds if left else ()):
            others = counts[:at] + counts[at + 1 :]
            logits[fold] = _logits(parts[at], cosines[fold], means(sum(others[1:], others[0])), temperature)
    return means(sum(counts[1:], counts[0]))


def _logits(texts: Encoded, cosines: np.ndarray, parameters: Parameters, temperature: np.ndarray) -> np.ndarray:
    logits = PRIOR_NATS * cosines
    for rows, block in texts.blocks():
        for first, scores in topic_scores(block, weighted(block, parameters), parameters):
            logits[rows[first : first + len(scores)]] += scores / temperature[block.source]
    return logits


def counts_of(texts: Encoded, shares: sp.csr_matrix, n_sources: int) -> Counts:
    """Count each text by its (D, C) shares."""
    vectors = np.column_stack([texts.smoothed, texts.smoothed.any(axis=1)])
    own = [sp.diags(1.0 * (texts.source == source)) @ shares for source in range(n_sources)]
    documents = np.array([one.T @ np.ones(len(vectors)) for one in own])
    return Counts.of([texts.counts.T @ one for one in own], documents, np.array([one.T @ vectors for one in own]))


def _means(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The mean row of each group, or zeros."""
    sizes = np.maximum(np.bincount(groups, minlength=n_groups), 1)
    return (selection(groups, n_groups).T @ values / sizes[:, None]).astype(np.float32)
