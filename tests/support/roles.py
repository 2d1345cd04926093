"""Who may call what, written apart from the sites' own patterns."""

ROLES = {"A": "administrator", "O": "operator", "R": "read-only", "D": "diagnose-only", "P": "partner"}
BOTH = """
    GET    /metrics AOR
    GET    audit A
    GET    jobs AOR
    POST   jobs AO
    GET    jobs/{job_id} AOR
    POST   jobs/{job_id}/cancel AO
    GET    tokens A
    POST   tokens A
    DELETE tokens/{name} A
"""
WHO_MAY = {
    "source": """
        GET    datasets AOR
        POST   datasets AO
        GET    datasets/{name} AOR
        DELETE datasets/{name} A
        GET    datasets/{name}/recordings AOR
        POST   datasets/{name}/recordings AO
        DELETE datasets/{name}/recordings/{recording_id} AO
        GET    models AORP
        GET    models/{name} AORP
        GET    models/{name}/versions/{version} AORP
        POST   models/{name}/versions/{version}/publish A
        GET    models/{name}/versions/{version}/disclosure AOR
        POST   models/{name}/versions/{version}/withdraw A
        GET    models/{name}/versions/{version}/weights AP
        GET    partners A
        POST   partners A
        DELETE partners/{name} A
    """,
    "target": """
        GET    sources AOR
        POST   sources A
        GET    sources/{name}/models AO
        GET    models AOR
        POST   models/pull AO
        POST   models/import AO
        GET    assets AOR
        POST   assets AO
        GET    assets/{name} AOR
        PATCH  assets/{name} AO
        DELETE assets/{name} A
        GET    assets/{name}/recordings AOR
        POST   assets/{name}/recordings AO
        PATCH  assets/{name}/recordings/{recording_id} AO
        DELETE assets/{name}/recordings/{recording_id} AO
        GET    assets/{name}/source-recordings AOR
        POST   assets/{name}/source-recordings AO
        DELETE assets/{name}/source-recordings/{recording_id} AO
        GET    assets/{name}/models AOR
        GET    assets/{name}/models/{number} AOR
        POST   assets/{name}/models/{number}/activate AO
        POST   assets/{name}/diagnose AOD
        POST   assets/{name}/diagnose/samples AOD
        POST   assets/{name}/diagnose/binary AOD
        GET    assets/{name}/diagnoses AOR
        GET    assets/{name}/diagnoses/{diagnosis_id} AOR
        GET    assets/{name}/models/{number}/weights AO
        GET    assets/{name}/models/{number}/onnx AO
        POST   assets/{name}/commission AO
        POST   assets/{name}/diagnoses/{diagnosis_id}/feedback AO
        POST   assets/{name}/faults AO
        GET    faults AOR
        DELETE faults/{fault_id} AO
        GET    alarms AOR
        GET    alarms/{alarm_id} AOR
        POST   alarms/{alarm_id}/acknowledge AO
        POST   alarms/{alarm_id}/shelve AO
        POST   alarms/{alarm_id}/unshelve AO
        POST   alarms/{alarm_id}/clear AO
        POST   alarms/{alarm_id}/feedback AO
        GET    tags AOR
        PATCH  tags/{name} AO
        GET    notifiers A
        POST   notifiers A
        DELETE notifiers/{name} A
        POST   notifiers/{name}/test A
        GET    deliveries A
        GET    assets/{name}/trend AOR
        GET    assets/{name}/diagnoses/{diagnosis_id}/spectrum AOR
        GET    batches AOR
        POST   batches AO
        GET    batches/{batch_id} AOR
        POST   batches/{batch_id}/cancel AO
        GET    pools AOR
    """,
}
