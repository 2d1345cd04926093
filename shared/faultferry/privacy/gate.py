"""Whether a model may be published with no reason on record, and what would do if not. Needs no torch."""

from faultferry.privacy.results import SANE_EPSILON, MembershipAudit

OVERRIDE = (
    "If your partners may learn which recordings trained it, give your reason to publish it all the same as `override` "
    "(over REST, override), which goes on record."
)


def refusal(audit: MembershipAudit, accuracy: float | None, epsilon: float | None, spent: float) -> str | None:
    """A sentence that follows the model's name. `spent` is the epsilon of earlier releases of the same recordings."""
    if audit.verdict == "passes" or (epsilon and round(epsilon + spent, 9) <= SANE_EPSILON):
        return None
    cause = "fails its membership audit" if audit.verdict == "fails" else "has not passed its membership audit"
    if epsilon:
        earlier = f", with the {spent:g} of earlier versions," if spent else ""
        cause += f", and its epsilon of {epsilon:g}{earlier} is over {SANE_EPSILON}"
    if not audit.recordings:
        return f"{cause}. Train it again, for an audit of whole recordings. {OVERRIDE}"
    scarcest = min(audit.recordings, key=audit.recordings.__getitem__)
    more = (
        f"About {audit.recordings_needed():,} separate recordings of each class should pass, if they are like these: "
        f'"{scarcest}" has {audit.recordings[scarcest]:,}.'
    )
    return f"{cause}. {more} {_with_epsilon(audit, accuracy, spent)} {OVERRIDE}"


def _with_epsilon(audit: MembershipAudit, accuracy: float | None, spent: float) -> str:
    if spent >= SANE_EPSILON:
        return "No epsilon would do, since earlier versions have spent it all on these recordings."
    advice = f"Or train with `epsilon` {SANE_EPSILON - spent:g}, which needs no pass."
    if audit.private_accuracy is None or accuracy is None:
        return f"{advice} No trial of that was possible on these recordings, so its cost is unknown."
    return (
        f"{advice} A trial at epsilon {SANE_EPSILON} scored {audit.private_accuracy:.0%} on held-out data, against "
        f"this version's {accuracy:.0%}."
    )
