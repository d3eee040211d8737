"""i-vectors (Dehak et al., 2011): factor analysis in which every utterance is a speaker of its own."""

from collections.abc import Iterator, Mapping, Sequence

from sv.arrays import FloatArray, batches, single
from sv.gmm.model import Gmm
from sv.progress import progress
from sv.records import Record
from sv.subspace.em import gather, train_loadings
from sv.subspace.factors import Loadings, Posterior, Sessions, batch_size, sessions_of, statistics
from sv.subspace.settings import IvectorTraining
from sv.threads import ordered_map


class Extractor(Record, tag="ivector-extractor"):
    """A UBM with factor loadings."""

    ubm: Gmm
    loadings: Loadings

    def __post_init__(self) -> None:
        fits = self.loadings.matrix.shape[:-1] == self.ubm.means.shape == self.ubm.variances.shape
        if not (fits and 0 <= self.loadings.session_rank <= self.loadings.rank):
            raise ValueError("the loadings do not fit the UBM")

    @property
    def dim(self) -> int:
        """The number of speaker factors."""
        return self.loadings.rank - self.loadings.session_rank

    def sessions(self, speakers: Sequence[Sequence[FloatArray]]) -> Sessions:
        """Return the statistics of speakers, given the frames of each of their sessions."""
        return sessions_of([[statistics(self.ubm, [each]) for each in own] for own in speakers])

    def factors(self, sessions: Sessions) -> FloatArray:
        """Return the posterior mean of each speaker's factors, (speakers, dim)."""
        means = Posterior(self.loadings, sessions).means(self.loadings.project(sessions.first))
        return single(means[sessions.offsets[:-1], self.loadings.session_rank :])

    def extract(self, features: Mapping[str, FloatArray], names: Sequence[str]) -> Iterator[tuple[str, FloatArray]]:
        """Yield each utterance's id and vector."""

        def one_batch(batch: Sequence[str]) -> FloatArray:
            rows = [[statistics(self.ubm, [features[name]])] for name in batch]
            return self.factors(sessions_of(rows))

        self.loadings.prepare()
        work = batches(names, batch_size(self.loadings.rank))
        for batch, vectors in zip(work, progress(ordered_map(one_batch, work), len(work), "batches"), strict=True):
            yield from zip(batch, vectors, strict=True)


def train_extractor(
    ubm: Gmm, features: Mapping[str, FloatArray], names: Sequence[str], settings: IvectorTraining
) -> Extractor:
    """Train the total variability matrix on some utterances. It needs no labels."""
    corpus = gather(ubm, features, [[[name]] for name in names], settings.rank)
    loadings = train_loadings(corpus, 0, settings.rank, settings.iterations, settings.seed)
    return Extractor(ubm, loadings)
