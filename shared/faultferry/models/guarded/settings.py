"""Every setting of the default method. docs/method.md gives the reasons."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # A stored network is read by these, so a change to one needs a new file format.
    view_votes: tuple[tuple[str, int], ...] = (
        *(("mean", 4), ("typical", 3), ("coarse", 2)),
        *(("variation", 2), ("shape", 1), ("level", 2)),
    )
    longest_segment: int = 2048
    level_quantiles: tuple[float, ...] = (0.05, 0.25, 0.5, 0.75, 0.95)
    nuisance_directions: int = 16
    spectral_logits: float = 16  # for each unit of the centres' evidence
    degrees_of_freedom: float = 10  # of the Student's t around each of an asset's centres
    waveform_kernels: tuple[tuple[float, ...], ...] = ((0, 0, 0, 0, 1.0), (0, 0, 0, -1, 1), (-1, 0, 0, 0, 1))
    thresholds: int = 16  # for each kernel
    envelope_bands: tuple[tuple[float, float], ...] = ((0.03, 1), (0.06, 0.25), (0.25, 0.5), (0.5, 1))  # of Nyquist
    harmonic_weights: tuple[float, ...] = (1.5, 1.2, 0.7, 0.6)
    speed_error: float = 0.06  # how far the true speed may lie from the given one
    speed_guesses: int = 49
    floor_bins: int = 40  # either side of a line, for the running mean that it is measured against
    line_limit: float = 1.3  # the mean height of a part's lines, in nepers, over which it shows impacts
    line_logits: float = 16  # for each neper beyond that
    usual_chance: float = 0.1  # from which impacts at a part count as usual for a class
    most_logits_against_impacts: float = 3  # that the other evidence may give, where impacts are clear
    spectra_fade: float = 1  # the distance from the source at which spectra count for half, where there are lines

    # Training
    nuisance_left: float = 0.01  # the share of a view's variance that any one nuisance direction may keep
    windows_a_direction: int = 16
    nuisance_cosines: int = 64  # the cosines along a spectrum that the source's directions are made of
    nuisance_contrast: float = 10  # for a slow signal, how many times more one must vary than the remaining ones do
    least_relevance: float = 0.02  # so that a channel which tells no known class apart can still show a new fault
    confounded_weight: float = 0.01  # of a channel that predicts the class by its sensor or day, not its fault
    shrinkage: float = 0.003  # of the level shares' covariance
    source_margin: float = 1.2  # beyond the 95th percentile of log distance. It has to allow for other machines.

    # Naming the target's states
    windows_a_class: int = 3  # the least signal to adapt on
    most_clustered: int = 600  # Ward's method compares every pair, so beyond this it runs on a sample
    cost_weights: tuple[tuple[str, float], ...] = (
        *(("scatter", 1.2), ("fit", 0.55), ("classes", 0.6), ("inconsistency", 1.4)),
        *(("imbalance", 3.2), ("healthy_misassignment", 3.0), ("time", 1.8), ("anchors", 20.0)),
    )
    pattern_scale: float = 0.7  # how much of the source's pattern of classes is expected at the target
    drift: float = 0.25  # how far classes may deviate from a shared shift, as a share of its square
    tie: float = 0.02  # the width of the sigmoid in the inconsistency term
    matching_starts: int = 4
    few_classes: int = 10  # with more, a move tries only the nearest, and with twice as many only one start is tried
    least_gain: float = 5.2  # of the best matching over one state
    clear_lead: float = 1.6  # of the best matching over its rivals
    decisive_levels: float = 0.75  # the mean confidence of the levels alone, over which no matching overrules them
    outlier_gap: float = 0.9  # the widest gap between neighbouring parts of one state, in log distance
    outlier_distance: float = 1.3  # how far a state may extend from its core, which stops a drift with no gap in it

    # Learning them
    filter_rounds: int = 2
    votes: tuple[float, float, float] = (0.002, 0.25, 4)  # the least, usual and most weight of the asset's centres
    tuning_steps: int = 20
    learning_rate: float = 0.01
    label_weight: float = 0.3
    information_weight: float = 1
    shift_uncertainty: float = 0.1  # how far an absent class may lie from its place, as a share of the squared shift
    prior_windows: int = 3  # what the source's spread counts for beside an asset's windows
    fault_margin: float = 0.25
    healthy_margin: float = 0.5  # the most. It is less where the source's faults lie close to healthy.
    margin_share: float = 0.4  # of the log distance of the nearest such fault
    line_margin: float = 0.35  # above a baseline's own lines
    expected_states: int = 6  # of a baseline, which is cut into clusters as if it had this many classes
    state_gap: float = 0.7  # the log distance from which two groups of healthy recordings are two states
    windows_a_state: int = 8  # the least signal that shows a further state's own spread
    windows_a_fault: int = 20  # and a labelled fault's
    unsure_centre: float = 1  # what a centre's error adds to the spread, if one window gave it

    # Faults that a site has named
    least_similarity: float = 0.5  # of a recording's departure from healthy to the fault's, as a cosine
    clearer: float = 0.6  # the most of the best class's dissimilarity that the fault's may be
    same_direction: float = 0.9

    # The verdict
    required_share: float = 0.9  # the share of windows or labels that must agree, wherever one is checked
    negligible: float = 0.01
    least_agreement: float = 0.7  # of the source model with the names, where all classes are present
    least_held_out: float = 0.8  # the source model's own accuracy, under which its agreement is no evidence
    most_outliers: float = 0.2  # of the windows, where they cannot be a known class under a wrong name
    most_changes: float = 0.15  # of the windows that the next one in their recording does not agree with
    folds: int = 4  # in which labels are withheld
    untrusted_reliability: float = 0.8

    def segment(self, window: int) -> int:
        """The samples that the finest spectrum is taken over."""
        return min(window // 4, self.longest_segment)


SETTINGS = Settings()
