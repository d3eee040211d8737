"""What a user chooses about the front end."""

from sv.errors import SettingError
from sv.records import Settings, setting


class Speech(Settings, tag="speech-detection"):
    """Energy-based speech detection."""

    vad: bool = setting(True, "Keep only the frames that count as speech.")
    vad_range: float = setting(30.0, "Speech lies within this many dB of the 95th percentile of its energy.", above=0)


class Cepstra(Settings, tag="cepstra"):
    """What the three kinds of cepstra share."""

    sample_rate: int = setting(8000, "Resample to this rate, in Hz.", least=1000, most=192000)
    window: float = setting(30.0, "Length of a frame, in ms.", least=2, most=200)
    shift: float = setting(10.0, "Step between frames, in ms.", least=1, most=200)
    preemphasis: float = setting(0.97, "Pre-emphasis coefficient.", least=0, most=1)
    remove_dc: bool = setting(False, "Subtract each frame's mean sample.")
    cepstra: int = setting(15, "Cepstral coefficients, not counting C0.", least=1, most=100)
    lifter: float = setting(22.0, "Cepstral lifter L; 0 for none.", least=0)
    energy: str = setting("log", "Energy term: the frame's log energy, C0 or none.", choices=("log", "c0", "none"))
    static_energy: bool = setting(False, "Keep the energy term itself, and not only its deltas.")
    deltas: int = setting(1, "0: static values only; 1: add deltas; 2: add accelerations too.", least=0, most=2)
    delta_window: int = setting(2, "Frames on each side of a delta's regression.", least=1, most=20)
    low_freq: float = setting(0.0, "Lower edge of the band, in Hz.", least=0)
    high_freq: float = setting(3800.0, "Upper edge of the band, in Hz.", above=0)

    def check(self) -> None:
        if not self.low_freq < self.high_freq <= self.sample_rate / 2:
            raise SettingError(
                f"the band {self.low_freq:g}-{self.high_freq:g} Hz must rise, and end by half of --sample-rate "
                f"({self.sample_rate / 2:g} Hz). Change --low-freq or --high-freq."
            )


class Filtered(Cepstra):
    """Cepstra of a filterbank's outputs."""

    filters: int = setting(24, "Triangular filters.", least=2, most=200)
    scale: str = setting("mel", "Frequency scale on which the filters are evenly spaced.", choices=("mel", "bark"))
    rasta: bool = setting(False, "Band-pass each filter's log output over time (RASTA).")
    vtln_warp: float = setting(1.0, "Divide the filters' frequencies by this factor.", least=0.5, most=2)
    vtln_low: float = setting(100.0, "Frequency below which that warp bends back to the band's edge, in Hz.", least=0)
    vtln_high: float = setting(3400.0, "Frequency above which it bends back, in Hz.", above=0)


class Mfcc(Filtered, tag="mfcc"):
    """Mel-frequency cepstral coefficients (Davis and Mermelstein, 1980)."""

    def check(self) -> None:
        super().check()
        if self.cepstra >= self.filters:
            raise SettingError(f"--cepstra ({self.cepstra}) must be less than --filters ({self.filters}).")


class Plp(Filtered, tag="plp"):
    """Perceptual linear prediction (Hermansky, 1990)."""

    lp_order: int = setting(15, "Order of linear prediction.", least=1, most=100)
    compression: float = setting(0.33, "Power that turns intensity into loudness.", above=0, most=1)

    def check(self) -> None:
        super().check()
        if self.lp_order > self.filters:
            raise SettingError(f"--lp-order ({self.lp_order}) must be at most --filters ({self.filters}).")


class Lpcc(Cepstra, tag="lpcc"):
    """Linear predictive cepstral coefficients (Atal, 1974)."""

    lp_order: int = setting(15, "Order of linear prediction.", least=1, most=100)


class Reading(Settings):
    """How audio is read, and what happens to a bad file."""

    channel: str | None = setting(None, "Channel to take from files that have several: a number from 0, or 'mix'.")
    allow_commands: bool = setting(False, "Run the shell commands that wav.scp holds. Only for lists that you trust.")
    allow_upsampling: bool = setting(False, "Accept audio whose sample rate is too low for the band.")
    skip_bad: bool = setting(False, "Record the utterances that cannot be used, and go on without them.")

    def check(self) -> None:
        if self.channel not in (None, "mix") and not str(self.channel).isdecimal():
            raise SettingError(f"--channel is '{self.channel}'; give a number from 0, or 'mix'.")


class Warping(Settings):
    window: int = setting(301, "Frames in the sliding window.", least=1, most=100001)


class Pca(Settings):
    dim: int = setting(0, "Dimensions to keep; 0 for all.", least=0)
    whiten: bool = setting(False, "Scale each kept dimension to unit variance.")
