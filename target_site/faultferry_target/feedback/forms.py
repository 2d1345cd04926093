"""Examples of a fault, as REST and the console take them."""

from faultferry.service.alarm_schemas import ClassName
from faultferry.site.http.uploads import FilesForm


class FaultFiles(FilesForm):
    fault: ClassName
