from sv.cli.extraction import extraction_stage
from sv.frontend.settings import Mfcc

command = extraction_stage(Mfcc, "mel-frequency cepstra (MFCC)")
