//! Validates one `keda.sh` object: by its schema, then with the controller's own parsing.

use std::collections::HashMap;
use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps;
use serde_json::Value;
use upswell_scaler::Catalog;

use super::Diagnostic;
use super::inventory::Summary;
use super::schema::{self, INVALID_FIELD};
use crate::pod_settings::{Code, Severity};
use crate::watched::drop_managed_fields;
use crate::{plan, resources};

pub(super) const API_VERSION: &str = "keda.sh/v1alpha1";

static SCHEMAS: LazyLock<HashMap<String, JSONSchemaProps>> = LazyLock::new(|| {
    let schemas = resources::crds().into_iter().filter_map(|mut crd| {
        Some((crd.spec.names.kind, crd.spec.versions.pop()?.schema?.open_api_v3_schema?))
    });
    schemas.collect()
});

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    SCHEMAS.keys().map(String::as_str)
}

pub(super) fn validate(
    summary: &Summary<()>,
    mut object: Value,
    catalog: &Catalog,
) -> Vec<Diagnostic> {
    let kind = summary.name.kind.as_str();
    let Some(schema) = SCHEMAS.get(kind) else { return Vec::new() };
    let error =
        |field: &str, message| summary.finding(INVALID_FIELD, Severity::Error, field, message);

    let mut findings = schema::validate(summary, &mut object, schema);
    if object["apiVersion"] != API_VERSION {
        findings.push(error("apiVersion", format!("a {kind} is served only as {API_VERSION}")));
        object["apiVersion"] = API_VERSION.into();
    }
    quote_metadata(&mut object);
    drop_managed_fields(&mut object);
    match problems(kind, object, catalog) {
        Ok(problems) => {
            let is_new = |problem: &plan::Problem| {
                findings.iter().all(|known| {
                    known.field != problem.field || known.code == Code::UnquotedValue.as_str()
                })
            };
            let problems: Vec<_> = problems.into_iter().filter(is_new).collect();
            findings.extend(problems.into_iter().map(|problem| {
                let (code, severity) = match problem.severity {
                    plan::Severity::Error => ("invalid-spec", Severity::Error),
                    plan::Severity::Warning if problem.near_miss => {
                        ("misspelt-setting", Severity::Error)
                    }
                    plan::Severity::Warning => ("unused-setting", Severity::Warning),
                };
                summary.finding(code, severity, &problem.field, problem.to_string())
            }));
        }
        Err(cause) if findings.is_empty() => {
            findings.push(error("spec", format!("not a valid {kind}: {cause}")))
        }
        // The schema has said why.
        Err(_) => {}
    }
    findings
}

/// An unquoted annotation is reported elsewhere, and must not hide other faults.
fn quote_metadata(object: &mut Value) {
    for map in ["/metadata/annotations", "/metadata/labels"] {
        let entries = object.pointer_mut(map).and_then(Value::as_object_mut);
        for value in entries
            .into_iter()
            .flat_map(|entries| entries.values_mut())
            .filter(|value| !value.is_string())
        {
            *value = value.to_string().into();
        }
    }
}

fn problems(
    kind: &str,
    object: Value,
    catalog: &Catalog,
) -> serde_json::Result<Vec<plan::Problem>> {
    use serde_json::from_value;
    Ok(match kind {
        "ScaledObject" => plan::validate_scaled_object(&from_value(object)?, catalog),
        "ScaledJob" => plan::validate_scaled_job(&from_value(object)?, catalog),
        "ClusterTriggerAuthentication" => {
            plan::validate_cluster_authentication(&from_value(object["spec"].clone())?)
        }
        _ => plan::validate_authentication(&from_value(object["spec"].clone())?),
    })
}
