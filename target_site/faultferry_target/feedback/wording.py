"""What feedback led to, in words."""

from faultferry.service.alarm_schemas import FeedbackResult


def feedback_in_words(result: FeedbackResult) -> str:
    if not result.label:
        return "Noted. Correct it with the fault's name, and later recordings of it get that name."
    if not result.anchors:
        return f"Noted as {result.label}. Its samples are no longer kept: to learn from it, upload the file and repeat."
    then = "The model adapts again." if result.job else "Later recordings like them get that name, on like assets too."
    return f"Recordings now known as {result.label}: {result.anchors}. {then}"
