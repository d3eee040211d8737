from sv.cli.extraction import extraction_stage
from sv.frontend.settings import Plp

command = extraction_stage(Plp, "perceptual linear prediction (PLP) cepstra")
