"""What a user chooses about training and adapting GMMs."""

from sv.records import Settings, setting


class Update(Settings):
    """One step of EM."""

    variance_floor: float = setting(1e-3, "Least variance, as a share of the data's.", least=1e-6, most=1)


class Training(Update):
    """Training a UBM."""

    components: int = setting(512, "Gaussian components; any number.", least=1, most=65536)
    passes: int = setting(3, "Passes of EM over all the data, after the model has grown on samples.", least=0)
    sample: int = setting(200, "Frames per component in the samples that the model grows on.", least=10)
    seed: int = setting(0, "Seed for drawing those samples.", least=0)


class Adaptation(Settings, tag="map"):
    """Maximum a posteriori adaptation, with the UBM as the prior in every iteration."""

    tau: float = setting(10.0, "Relevance factor: the prior's weight, in frames per component.", least=0)
    iterations: int = setting(2, "Iterations; each aligns the frames with the model of the last.", least=1, most=100)
    adapt: tuple[str, ...] = setting(
        ("means",), "Parameters to adapt, with commas between.", choices=("means", "variances", "weights")
    )
