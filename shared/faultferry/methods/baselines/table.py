"""The table of baselines, with each paper's settings."""

from dataclasses import replace

from faultferry.methods.baselines.baseline import Baseline
from faultferry.methods.baselines.schedules import equal_stages, thirds
from faultferry.methods.baselines.terms import Adversary, Coral, JointMmd, JointTriplet, Mmd, SourceTriplet
from faultferry.options import MethodName

# Wang, Zhang and Miao (2023), section 3.2.
_CNN = Baseline(
    architecture="waveform-cnn",
    schedule=equal_stages,
    learning_rate=0.01,
    epochs=30,
    label_smoothing=0.1,
    starts_from="sfuda",
)

# "Transformer-based unsupervised cross-sensor domain adaptation for electromechanical actuator fault diagnosis",
# sections 4.3 to 4.5.
_SMALL_CNN = Baseline(architecture="small-cnn", schedule=thirds, learning_rate=0.001, epochs=150)

BASELINES: dict[MethodName, Baseline] = {
    "cnn": _CNN,
    "deep-coral": replace(_CNN, terms=(Coral,)),
    "deep-mmd": replace(_CNN, terms=(Mmd,)),
    "dan": replace(_CNN, terms=(Adversary,)),
    "dan-mmd": replace(_CNN, terms=(Adversary, Mmd)),
    "dant-s": replace(_CNN, terms=(Adversary, SourceTriplet)),
    "dant-st": replace(_CNN, terms=(Adversary, JointTriplet)),
    "small-cnn": _SMALL_CNN,
    "basic-transformer": replace(_SMALL_CNN, architecture="basic-transformer"),
    "enhanced-transformer": replace(_SMALL_CNN, architecture="enhanced-transformer"),
    "cnn-jmmd": replace(_SMALL_CNN, terms=(JointMmd,)),
    "transformer-jmmd": replace(_SMALL_CNN, architecture="enhanced-transformer", terms=(JointMmd,)),
}
