"""The constants of the default method that were chosen by trial, each with what it trades."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Those of the model, the search, the levels and an update."""

    # The power of the likelihood. Above 1, a text's words count for more than the sizes of the topics.
    sharpness: float = 1.5
    # That power for a long document in the search. Its words are far from independent, and at 1 it would never move.
    long_sharpness: float = 0.2
    # Counts added to both sides of a source's ratio. More trusts the pooled frequency for longer.
    ratio_prior: float = 3.0
    # The prior's mass over the mean topic's, and the least β. More mutes rare words; less lets chance words bind texts.
    prior_share: float = 0.5
    least_beta: float = 0.1
    # β goes below that if it is over this many times what the topics' counts bear out. Less finds smaller topics.
    most_smoothing: float = 3.0
    # What a long document's word counts for where the short texts form clear topics alone.
    least_trust: float = 0.1
    # Topics of this clarity are plain: they need little from long documents, or from texts outside the sample.
    clear_alone: float = 1.5
    # A vector's dimensions are not independent: at most this many count. More hears the vectors over the words.
    vector_dimensions: int = 32
    # How far the clarity of the words may move that.
    vector_range: float = 4.0
    # What that evidence counts for when a merge is priced. More leaves finer topics, and is slower.
    vector_merge: float = 0.5
    # What scores are divided by to give probabilities, in short and long sources: a text's words are not independent.
    temperature: float = 3.0
    long_temperature: float = 20.0

    # The words that a sample may hold for each text of `search_size`, in short sources and in long ones.
    short_words: int = 30
    long_words: int = 8
    # The share of that room which short texts get if they do not all fit. More is slower.
    sample_share: float = 0.25
    # The search starts with this many times the root of the documents, up to a bound. More finds rarer topics.
    first_topics: int = 3
    most_first_topics: int = 300
    # Sweeps from a random start, and after any other change. Fewer are faster, and leave topics mixed.
    first_sweeps: int = 7
    sweeps: int = 3
    # The share of its last step by which a sweep starts further on. More converges sooner, and is noisier.
    momentum: float = 0.9
    # Sweeps of the recommended level over all texts, after a sample. Fewer leave more vague topics.
    last_sweeps: int = 15
    # The fewest and the most exact sweeps. They have settled when their score rises by less than this share.
    least_exact_sweeps: int = 7
    most_exact_sweeps: int = 40
    settled: float = 0.002
    # Topics this many nats below a text's best keep its own words in. Less is faster.
    margin: float = 2.0
    # Topics that can join for less than this are one. More swallows small topics; less leaves large ones split.
    merge_threshold: float = 0.25
    # The share of the topics that one round of dear merges may remove. Less is slower and safer.
    round_share: float = 0.2
    # That share of the merges that are left. Less lets the last ones go in a better order, and is slower.
    last_share: float = 1 / 3
    # Each topic is priced against this many of its nearest. More is slower.
    neighbours: int = 10
    # Longer documents save as much in a merge as several of this length. More lets articles split a topic.
    passage_words: int = 25
    # A pair counts as at most this many times the passages of its shorter topic.
    most_stretch: float = 4.0
    # A round seeds as many topics as there are, and at least this many. More finds rarer ones among a few.
    least_births: int = 20
    # The most that a newborn's counts are multiplied by at first. More lets smaller topics take root.
    most_boost: float = 10.0
    # What a newborn may borrow of its host's counts, beside its own. More lets it spread sooner, and blurs it.
    borrowed: float = 0.5
    # A change of less than this share is slight, and ends a series of births or merges. Less is slower.
    slight: float = 0.1
    # With --n-clusters, the search starts with this many more topics for each. More is slower, and a little better.
    spare_topics: int = 3
    # How often a start that leaves too few of them is tried again, and what divides β each time.
    retries: int = 3
    retry_fineness: float = 3.0
    # The fewest texts with a word that found a topic. Fewer try more topics that come to nothing.
    least_founders: int = 3
    # The fewest texts of a new topic. Fewer let a handful of chance words make one.
    few_texts: int = 6
    # A flood has at least this many texts, and this share of all. Less sets real stories aside.
    many_texts: int = 30
    flood_share: float = 0.01
    # A template has at least this many words. Its texts have this share of them, and they this share of its texts.
    template_words: int = 3
    template_share: float = 0.8

    # The texts on which two searches are compared. More is steadier, and slower.
    judged_texts: int = 5000
    # Two searches that agree less than this have found more chance than topics.
    least_agreement: float = 0.5
    # Over how much the support of levels is averaged, in logs of their sizes. More is steadier, and blunter.
    level_blur: float = 0.5
    # How much a level's size counts against its gain. With vectors, two searches agree even on fine splits, so support
    # holds the size back less. More recommends fewer clusters.
    size_power: float = 0.7
    vector_size_power: float = 0.9
    # Vectors say nothing of the topics if a centre's prior outweighs this many of them.
    unheard_vectors: float = 100
    # The nats that a finer level, or a round of births among all texts, must gain a text. Less divides plain topics.
    least_gain: float = 0.1
    # The fewest documents of a finer topic. Fewer make a stray like them look a good fit.
    least_leaf: int = 3
    # How many times the topics of the one above a level has.
    least_spacing: int = 2
    most_spacing: int = 6
    # The directions in which topics are compared for the broad levels. Fewer tie more words together.
    directions: int = 64

    # The share of a topic's texts that must be new for a new cluster. Less gives a drifting topic new ids.
    least_novelty: float = 0.3
    # The standard deviations by which words must differ from their past, to be new or to bear out an alert.
    deviations: float = 2.5
    # A new topic is a split if an earlier one held it at no less than one in this many times its present rate.
    most_surge: float = 6.0
    # How far updates may take the broad levels from what a fit would give. Less regroups them oftener.
    slack: float = 4 / 3

    @property
    def growing(self) -> float:
        """A number has grown if it is more than this many times what it was."""
        return 1 + self.slight


TUNING = Tuning()
