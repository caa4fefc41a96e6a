//! A summary of each object that matters.

use serde_json::Value;

use super::report::Origin;
use super::{Checker, Diagnostic, ObjectName, keda, shape};
use crate::plan::Target;
use crate::plan::annotations::HPA_OWNERSHIP;
use crate::pod_settings::{Kind, Metadata, Options, Severity, Workload};

/// The most findings reported for one object.
pub(super) const MOST_FINDINGS: usize = 1000;

#[derive(Default)]
pub(super) struct Inventory {
    pub workloads: Vec<Summary<Pods>>,
    pub scalers: Vec<Summary<Scaler>>,
    pub namespaces: Vec<Summary<Metadata>>,
    /// What is wrong with single objects.
    pub findings: Vec<Diagnostic>,
}

pub(super) struct Summary<T> {
    pub origin: Origin,
    pub name: ObjectName,
    pub facts: T,
}

impl<T> Summary<T> {
    pub fn finding(
        &self,
        code: &'static str,
        severity: Severity,
        field: &str,
        message: String,
    ) -> Diagnostic {
        let (object, origin) = (self.name.clone(), self.origin);
        Diagnostic {
            code,
            severity,
            message,
            fix: None,
            object,
            field: field.into(),
            at: None,
            origin,
            repair: None,
        }
    }
}

/// A workload.
pub(super) struct Pods {
    pub workload: Workload,
    pub sets_replicas: bool,
    pub drains: bool,
    pub grace_seconds: Option<i64>,
}

/// A ScaledObject or an HPA.
pub(super) struct Scaler {
    pub metadata: Metadata,
    pub target: Target,
    pub role: Role,
}

pub(super) enum Role {
    ScaledObject { hpa_name: String, is_selenium_pool: bool },
    Hpa,
}

/// What a ScaledObject or an HPA scales.
fn target(spec: &Value) -> Option<Target> {
    let field = |name: &str| spec["scaleTargetRef"][name].as_str().filter(|text| !text.is_empty());
    Some(Target {
        api_version: field("apiVersion").unwrap_or("apps/v1").into(),
        kind: field("kind").unwrap_or("Deployment").into(),
        name: field("name")?.into(),
    })
}

/// What an object is to the check.
enum Class {
    Keda,
    Hpa,
    Namespace,
    Workload,
    /// A slip for this kind.
    Misspelt(&'static str),
}

impl Class {
    fn of(api_version: &str, kind: &str) -> Option<Self> {
        match (group(api_version), kind) {
            ("keda.sh", _) if keda::kinds().any(|known| known == kind) => Some(Self::Keda),
            ("autoscaling", "HorizontalPodAutoscaler") => Some(Self::Hpa),
            ("", "Namespace") => Some(Self::Namespace),
            _ if Kind::of(api_version, kind).is_some() => Some(Self::Workload),
            _ => shape::meant_kind(api_version, kind).map(Self::Misspelt),
        }
    }
}

impl Inventory {
    /// Whether objects of this type are checked, or bear on those that are.
    pub fn wants(api_version: &str, kind: &str) -> bool {
        Class::of(api_version, kind).is_some()
    }

    pub fn add(&mut self, checker: Checker<'_>, origin: Origin, object: Value) {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let kind = text(&object["kind"]);
        let name = ObjectName {
            kind: kind.into(),
            namespace: text(&metadata["namespace"]).into(),
            name: metadata["name"].as_str().unwrap_or(text(&metadata["generateName"])).into(),
        };
        let summary = Summary { origin, name, facts: () };
        let Some(class) = Class::of(text(&object["apiVersion"]), kind) else { return };
        let (own, workload) = (Metadata::from_value(metadata), Workload::from_value(&object));
        let options = checker.options.with([&own]);
        let mut findings =
            shape::metadata(&summary, &object, workload.as_ref().map(Workload::kind));
        self.workloads.extend(workload.map(|workload| summary.with(Pods::new(workload, spec))));

        let role = match class {
            Class::Hpa if !is_exempt_hpa(metadata) => Some(Role::Hpa),
            Class::Keda if kind == "ScaledObject" => {
                Some(Role::of_scaled_object(&summary.name.name, spec))
            }
            _ => None,
        };
        match (role.zip(target(spec)), &class) {
            (Some((role, target)), _) => {
                self.scalers.push(summary.with(Scaler { metadata: own, target, role }))
            }
            (None, Class::Namespace) => self.namespaces.push(summary.with(own)),
            (None, _) => {}
        }
        match class {
            Class::Keda => findings.extend(keda::validate(&summary, object, checker.catalog)),
            Class::Misspelt(meant) => findings.push(shape::misspelt_kind(&summary, meant)),
            _ => {}
        }
        findings.retain(|finding| is_heard(&options, finding));
        self.findings.extend(findings.into_iter().take(MOST_FINDINGS));
    }
}

impl Summary<()> {
    fn with<T>(&self, facts: T) -> Summary<T> {
        Summary { origin: self.origin, name: self.name.clone(), facts }
    }
}

pub(super) fn is_heard(options: &Options, finding: &Diagnostic) -> bool {
    !options.silences(finding.code, &finding.field)
}

impl Pods {
    fn new(workload: Workload, spec: &Value) -> Self {
        let pod = &spec["template"]["spec"];
        // A hook that only sleeps leaves the node taking new sessions.
        let drains = |container: &Value| {
            let hook = &container["lifecycle"]["preStop"];
            let program =
                hook["exec"]["command"][0].as_str().and_then(|path| path.rsplit('/').next());
            hook["httpGet"].is_object() || program.is_some_and(|program| program != "sleep")
        };
        Self {
            workload,
            sets_replicas: !spec["replicas"].is_null(),
            drains: items(&pod["containers"]).chain(items(&pod["initContainers"])).any(drains),
            grace_seconds: pod["terminationGracePeriodSeconds"].as_i64(),
        }
    }
}

impl Role {
    fn of_scaled_object(name: &str, spec: &Value) -> Self {
        let hpa_name = match text(&spec["advanced"]["horizontalPodAutoscalerConfig"]["name"]) {
            "" => format!("keda-hpa-{name}"),
            chosen => chosen.into(),
        };
        let is_selenium_pool =
            items(&spec["triggers"]).any(|trigger| trigger["type"] == "selenium-grid");
        Self::ScaledObject { hpa_name, is_selenium_pool }
    }
}

/// One that a ScaledObject made, or that its author has asked KEDA's webhook to overlook.
fn is_exempt_hpa(metadata: &Value) -> bool {
    metadata["annotations"][HPA_OWNERSHIP] == "false"
        || items(&metadata["ownerReferences"]).any(|owner| owner["kind"] == "ScaledObject")
}

pub(super) fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
