"""Joint factor analysis (Kenny et al., 2007): a session's means are the UBM's plus V y + D z + U x."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, batches, single
from sv.gmm.model import Gmm
from sv.progress import log
from sv.subspace.em import SessionIds, gather, train_loadings, train_residual
from sv.subspace.factors import Posterior, Sessions, invert, times
from sv.subspace.ivector import Extractor
from sv.subspace.settings import JfaTraining

# Turns between [x y] and z in enrolment. Each about halves the distance to their joint posterior mean.
TURNS = 12


class Speaker(NamedTuple):
    """An enrolled speaker: the shift s = V y + D z of the means, and what scoring needs of it."""

    shift: FloatArray  # (components·dim)
    # For each component, [U V]ᵀs and then ½|s|²: (components, rank + 1).
    overlaps: FloatArray
    # The posterior precision of y, and its log determinant.
    precision: FloatArray
    volume: float


class Jfa(Extractor, tag="jfa"):
    """An extractor of speaker factors, with the diagonal of D as (components, dim)."""

    residual: FloatArray

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.residual.shape != self.ubm.means.shape:
            raise ValueError("the residual does not fit the UBM")

    def enrol(self, sessions: Sessions) -> list[Speaker]:
        """Return each speaker, with what their sessions' own factors explain left out."""
        loadings, posterior = self.loadings, Posterior(self.loadings, sessions)
        occupancy, prior = sessions.pooled(sessions.occupancy)[:, :, None], self.residual**2
        gain = (prior / (1 + occupancy * prior)).reshape(len(occupancy), -1)
        own = np.zeros_like(gain)
        for _ in range(TURNS if prior.any() else 1):
            means = posterior.means(loadings.project(sessions.first - sessions.expected(sessions.spread(own))))
            own = gain * sessions.pooled(sessions.first - sessions.expected(loadings.shifts(means)))
        means[:, : loadings.session_rank] = 0
        shifts = single(loadings.shifts(means[sessions.offsets[:-1]]) + own)
        speakers = []
        for shift, precision, volume in zip(shifts, posterior.precision, posterior.inverse[1], strict=True):
            rows = shift.reshape(self.residual.shape)
            overlaps = np.column_stack([times(loadings.matrix.mT, rows), np.vecdot(rows, rows) / 2])
            speakers.append(Speaker(shift, overlaps, precision, volume))
        return speakers

    def log_likelihood_ratios(
        self, tests: Sessions, claims: Sequence[Sequence[Speaker]], integrate_speaker: bool
    ) -> list[FloatArray]:
        """Return log p(test | speaker's model) - log p(test | this model) for the speakers that each test meets.

        x is integrated out on both sides. So is y if `integrate_speaker`; if not, it stays at its mean.
        """
        posterior, split = Posterior(self.loadings, tests), self.loadings.session_rank
        projections, results = self.loadings.project(tests.first), []
        for test, speakers in enumerate(claims):
            # Row 0 is the speaker-independent model.
            taken = np.array([tests.occupancy[test] @ each.overlaps for each in speakers], np.float64)
            left = projections[test] - np.vstack([np.zeros(self.loadings.rank), taken[:, :-1]])
            on_x = left[:, :split]
            explained = np.vecdot(on_x @ posterior.conditional[test], on_x)
            if integrate_speaker:
                told, identity = left[:, split:] - on_x @ posterior.slope[test], np.eye(self.dim)
                priors = np.array([identity, *(each.precision for each in speakers)])
                covariances, volumes = invert(priors + (posterior.precision[test] - identity))
                explained += np.vecdot(times(covariances, told), told) - volumes + [0, *(s.volume for s in speakers)]
            moved = np.array([tests.first[test] @ each.shift for each in speakers]) - taken[:, -1]
            results.append(moved + (explained[1:] - explained[0]) / 2)
        return results


def train_jfa(
    ubm: Gmm, features: Mapping[str, FloatArray], speakers: Sequence[SessionIds], settings: JfaTraining
) -> Jfa:
    """Train U and V together, and then D, on at least two speakers."""
    ranks = settings.session_rank, settings.speaker_rank
    # In order of size, so that each half gets its share of the speakers with several sessions.
    ordered = sorted(speakers, key=len)
    one, other = (
        gather(ubm, features, [some for own in half for some in batches(own, settings.max_sessions)], sum(ranks))
        for half in (ordered[::2], ordered[1::2])
    )
    loadings = train_loadings(one.plus(other), *ranks, settings.iterations, settings.seed)
    residual = np.full(ubm.means.shape, settings.residual * settings.tau**-0.5, np.float32)
    if settings.residual and settings.residual_iterations:
        # V leaves almost nothing of the speakers that trained it, so D must see others (Kenny et al., 2008).
        log.info("training U and V again on half of the speakers, and D on the rest")
        partial = train_loadings(one, *ranks, settings.iterations, settings.seed)
        return Jfa(ubm, loadings, train_residual(partial, other, residual, settings.residual_iterations))
    return Jfa(ubm, loadings, residual)
