from sv.cli.extraction import extraction_stage
from sv.frontend.settings import Lpcc

command = extraction_stage(Lpcc, "linear predictive cepstra (LPCC)")
