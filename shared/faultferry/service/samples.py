"""One recording as a device sends it."""

import numpy as np

from faultferry.errors import RecordingError
from faultferry.recordings.origin import Origin
from faultferry.recordings.overloads import Overloads, hold_overloads
from faultferry.recordings.recording import Recording
from faultferry.service import target_schemas


def recording_of(body: target_schemas.Samples) -> Recording:
    try:
        samples = np.array(body.samples)
    except ValueError:
        raise RecordingError("The rows of samples differ in length. Give each a number for each channel.") from None
    overloads = dict(hold_overloads(samples.reshape(len(samples), -1))) if samples.size else {}
    recording = Recording(samples, orders=body.all_orders, **body.model_dump(exclude={"samples", "orders", "bearing"}))
    by_channel = {recording.channels[column]: Overloads.at(rows) for column, rows in overloads.items()}
    recording.origin = Origin((len(recording),), overloads=by_channel)
    return recording
