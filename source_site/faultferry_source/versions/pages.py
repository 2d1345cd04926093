"""Model versions: how good each is, what it would disclose, and publishing it."""

from fastapi import Response

from faultferry.errors import SiteError
from faultferry.service.source_schemas import Approval
from faultferry.site.console.pages import Pages
from faultferry.site.console.pictures import Width, picture
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.http.downloads import FileDownload, saved_as
from faultferry_source.versions import rules

VERSION = "/models/{name}/versions/{version}"

pages = Pages()


@pages.get("/models")
def models(visit: Visit) -> Response:
    return visit.show("models.html", versions=rules.list_versions(visit.session, visit.caller, visit.paging))


@pages.get(VERSION)
def version(visit: Visit, name: str, version: PathNumber) -> Response:
    model = rules.get_version(visit.session, visit.caller, name, version)
    is_owner = visit.may("confusion_picture")
    disclosure = rules.get_disclosure(visit.site, visit.session, visit.caller, name, version) if is_owner else None
    return visit.show("version.html", model=model, disclosure=disclosure)


@pages.get(f"{VERSION}/confusion.svg", f"GET /v1{VERSION}/disclosure")
def confusion_picture(visit: Visit, name: str, version: PathNumber) -> Response:
    from faultferry.evaluation.figures import confusion_matrices

    found = rules.get_disclosure(visit.site, visit.session, visit.caller, name, version).examination
    counts = [[found.confusion.get(truth, {}).get(called, 0) for called in found.split] for truth in found.split]
    return picture(confusion_matrices(list(found.split), {"": counts}))


@pages.get(f"{VERSION}/spectra.svg", f"GET /v1{VERSION}/disclosure")
def spectra_picture(visit: Visit, name: str, version: PathNumber, width: Width) -> Response:
    from faultferry.evaluation.figures import class_spectra

    spectra = rules.get_disclosure(visit.site, visit.session, visit.caller, name, version).spectra
    if not spectra:
        raise SiteError(404, "This version's network holds no spectra to draw. Its disclosure lists what it does hold.")
    return picture(class_spectra(spectra.hertz, spectra.decibels, width))


@pages.post(f"{VERSION}/publish")
def publish(visit: Visit, name: str, version: PathNumber) -> Response:
    rules.publish_version(visit.work, visit.caller, name, version, visit.body(Approval))
    said = f"Published {name} version {version}. The partners invited to {name} can pull it now."
    return visit.go(visit.url("version", name=name, version=version), said)


@pages.post(f"{VERSION}/withdraw")
def withdraw(visit: Visit, name: str, version: PathNumber) -> Response:
    rules.withdraw_version(visit.work, visit.caller, name, version)
    said = "Withdrawn. Partners keep what they pulled, and their sites flag it when they next ask this one."
    return visit.go(visit.url("version", name=name, version=version), said)


@pages.get(f"{VERSION}/weights")
def weights(visit: Visit, name: str, version: PathNumber) -> Response:
    content = rules.pull_weights(visit.work, visit.caller, name, version)
    return FileDownload(content, headers=saved_as(f"{name}-{version}.safetensors"))
