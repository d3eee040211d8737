"""What a user chooses about factor analysis and PLDA."""

from sv.errors import SettingError
from sv.records import Settings, setting

LARGEST_RANK = 2000


class FactorTraining(Settings):
    iterations: int = setting(6, "Iterations of EM.", least=1, most=1000)
    seed: int = setting(0, "Seed for the random start.", least=0)


class IvectorTraining(FactorTraining):
    rank: int = setting(200, "Dimension of the i-vectors.", least=1, most=LARGEST_RANK)


class JfaTraining(FactorTraining):
    speaker_rank: int = setting(100, "Speaker factors: the columns of V.", least=0, most=LARGEST_RANK)
    session_rank: int = setting(30, "Session factors: the columns of U.", least=0, most=LARGEST_RANK)
    residual: bool = setting(True, "Include D, for what V misses of a speaker.")
    residual_iterations: int = setting(1, "Iterations of EM for D; 0 leaves it as --tau sets it.", least=0, most=1000)
    tau: float = setting(10.0, "D starts as MAP adaptation with this relevance factor.", above=0)
    max_sessions: int = setting(50, "A speaker with more sessions counts as several, which bounds memory.", least=2)

    def check(self) -> None:
        if not self.speaker_rank and not (self.residual and self.session_rank):
            raise SettingError("--speaker-rank 0 needs both --residual and a --session-rank above 0.")


class PldaTraining(Settings):
    rank: int = setting(0, "Speaker directions to keep, the most telling first; 0 for all.", least=0)
    iterations: int = setting(10, "Iterations of EM.", least=1, most=1000)
    smoothing: float = setting(
        0.4, "Share by which both covariances then move towards a multiple of the identity.", least=0, most=1
    )
    unit_length: bool = setting(True, "Scale each vector to unit length, after centring.")
