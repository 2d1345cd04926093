import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

# A generated invitation never decodes, so no source is added and the target calls none but the tests' own.
# No notifier is added, since its host would be made up.


@pytest.mark.parametrize("kind", ["source", "target"])
def test_no_generated_request_fails_a_site(request, kind, source, asset, name):
    site = request.getfixturevalue(kind)
    source.client.create_dataset(name)  # the asset has this name too, so that routes get past their 404
    schema = schemathesis.openapi.from_dict(site.http.get("/openapi.json").json())
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    for operation in (each for each in operations if (each.method, each.path) != ("post", "/v1/notifiers")):

        @settings(max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(case=operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE))
        def check(case):
            if "name" in (case.path_parameters or {}):
                case.path_parameters["name"] = name
            response = case.call(base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, timeout=120)
            assert response.status_code < 500, case.as_curl_command()

        check()
