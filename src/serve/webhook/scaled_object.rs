//! The rules for a ScaledObject that go beyond [`plan::validate_scaled_object`].

use std::sync::Arc;

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{LimitRange, PodSpec};
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::Value;
use upswell_scaler::{Built, ResourceMetric};

use super::cluster::{self, Unknown};
use super::{Verdict, Webhook, Write, parse, requests};
use crate::controller::HpaView;
use crate::plan::annotations::TRANSFER_HPA_OWNERSHIP;
use crate::plan::{self, HPA_NAME_FIELD, Owner, Plan, Problem, Severity, Target, TriggerPlan};
use crate::pod_settings::{Finding, Kind, Metadata, Workload};
use crate::resources::ScaledObject;

const TARGET_FIELD: &str = "spec.scaleTargetRef";

/// One version of the object under review.
struct Candidate {
    name: String,
    plan: Plan,
    /// Its cpu and memory triggers, by index.
    resources: Vec<(usize, ResourceMetric)>,
    /// What is wrong with it, whatever the cluster holds.
    problems: Vec<Problem>,
}

/// What the cluster holds that bears on a candidate.
#[derive(Default)]
struct Facts {
    /// Other ScaledObjects that want its target or the name of its HPA.
    rivals: Vec<(String, Plan)>,
    /// HPAs that no ScaledObject controls.
    hpas: Vec<HpaView>,
    target: Option<Value>,
    /// Present if the target's requests can be judged.
    ranges: Option<Vec<LimitRange>>,
    /// What could not be checked.
    gaps: Vec<String>,
}

impl Webhook {
    pub(super) async fn judge_scaled_object(&self, write: &Write) -> Verdict {
        let old = write.old().map(|old| self.candidate(old));
        let new = match self.candidate(&write.object) {
            Ok(new) => new,
            Err(problem) => {
                return Verdict::new(vec![problem], old.and_then(Result::err).as_slice());
            }
        };
        let old = old.and_then(Result::ok);
        let facts = self.gather(&write.namespace, &new, old.as_ref()).await;

        let problems = [new.problems.clone(), new.problems_with(&facts, write.dry_run)].concat();
        let before = old.map(|old| match old.plan.target.is_same(&new.plan.target) {
            true => [old.problems_with(&facts, write.dry_run), old.problems].concat(),
            false => old.problems,
        });
        let mut verdict = Verdict::new(problems, &before.unwrap_or_default());
        verdict.warn(&facts.gaps);
        verdict.warn(self.check_template(write, &new.plan.target, facts.target.as_ref()).await);
        verdict
    }

    fn candidate(&self, object: &Value) -> Result<Candidate, Problem> {
        let object: ScaledObject = parse(object)?;
        let plan = Plan::new(&object);
        let mut problems = plan::validate_scaled_object(&object, &self.catalog);
        // The controller runs an object whose HPA has too long a name, but KEDA lets no new one in.
        for problem in problems.iter_mut().filter(|problem| problem.field == HPA_NAME_FIELD) {
            problem.severity = Severity::Error;
        }
        if object.spec.cooldown_period.is_some() && plan.min > 0 && plan.idle.is_none() {
            let message =
                "has no effect while minReplicaCount is above 0 and there is no idleReplicaCount";
            problems.push(Problem::warning("spec.cooldownPeriod", message));
        }
        let host = Arc::default();
        let owner = Owner::scaled_object(&object, &self.catalog, &host);
        let triggers = plan::allowed_triggers(&object.spec.triggers);
        let resources =
            triggers.filter(|(_, spec)| plan::is_resource(spec)).filter_map(|(index, spec)| {
                match TriggerPlan::new(index, spec, owner, None).built? {
                    Built::Resource(metric) => Some((index, metric)),
                    Built::Polled(_) => None,
                }
            });
        Ok(Candidate { name: object.name_any(), resources: resources.collect(), plan, problems })
    }

    async fn gather(&self, namespace: &str, new: &Candidate, old: Option<&Candidate>) -> Facts {
        let (client, target) = (&self.client, &new.plan.target);
        let kind = target.known_kind();
        let neighbours = async {
            // An edit that claims nothing new cannot start a conflict, so it needs no lists.
            if old.is_some_and(|old| old.claim() == new.claim()) {
                return Ok(Default::default());
            }
            tokio::try_join!(
                cluster::list(client, namespace, |other| new.rival(&other)),
                cluster::list(client, namespace, |hpa| new.foreign_hpa(&hpa)),
            )
        };
        let workload =
            async { Some(cluster::workload(client, namespace, kind?, &target.name).await) };
        let has_requests = matches!(kind, Some(Kind::Deployment | Kind::StatefulSet));
        let ranges = async {
            match has_requests && !new.resources.is_empty() {
                true => cluster::list(client, namespace, Some::<LimitRange>).await.map(Some),
                false => Ok(None),
            }
        };
        let (neighbours, workload, ranges) = tokio::join!(neighbours, workload, ranges);

        let mut facts = Facts::default();
        let unread = |what: &str| format!("upswell could not read {what}, and skipped some checks");
        match neighbours {
            Ok(found) => (facts.rivals, facts.hpas) = found,
            Err(Unknown) => facts.gaps.push(unread("the namespace's other autoscalers")),
        }
        match ranges {
            Ok(found) => facts.ranges = found,
            Err(Unknown) => facts.gaps.push(unread("the namespace's LimitRanges")),
        }
        match workload {
            Some(Err(Unknown)) => facts.gaps.push(unread(&target.to_string())),
            Some(Ok(None)) if facts.ranges.is_some() => {
                facts
                    .gaps
                    .push(format!("{target} does not exist yet, so its requests went unchecked"));
            }
            found => facts.target = found.and_then(Result::ok).flatten(),
        }
        facts
    }

    async fn check_template(
        &self,
        write: &Write,
        target: &Target,
        found: Option<&Value>,
    ) -> Vec<Finding> {
        let own = Metadata::from_value(&write.object["metadata"]);
        let mut workload = match found.and_then(Workload::from_value) {
            Some(workload) => workload,
            None if own.asks_for_propagation() => return Vec::new(),
            None => Workload::unseen(target.known_kind().unwrap_or(Kind::Deployment)),
        };
        if let Some((kind, name)) = workload.template_ref() {
            let holder = cluster::workload(&self.client, &write.namespace, kind, name).await;
            let Some(holder) = holder.ok().flatten().as_ref().and_then(Workload::from_value) else {
                return Vec::new();
            };
            workload.use_template_of(&holder);
        }
        self.check_pod_settings(workload, Some(&own), &write.namespace).await
    }
}

impl Candidate {
    fn claim(&self) -> (&Target, &str, bool) {
        (&self.plan.target, &self.plan.hpa_name, self.plan.adopt_hpa)
    }

    fn rival(&self, other: &ScaledObject) -> Option<(String, Plan)> {
        if other.name_any() == self.name || other.metadata.deletion_timestamp.is_some() {
            return None;
        }
        let plan = Plan::new(other);
        (plan.target.is_same(&self.plan.target) || plan.hpa_name == self.plan.hpa_name)
            .then(|| (other.name_any(), plan))
    }

    /// The HPA of a ScaledObject is left out: either its owner is a rival, or it is on its way out.
    fn foreign_hpa(&self, hpa: &HorizontalPodAutoscaler) -> Option<HpaView> {
        let is_near = hpa.name_any() == self.plan.hpa_name
            || hpa.spec.as_ref()?.scale_target_ref.name == self.plan.target.name;
        is_near.then(|| HpaView::of(hpa))?.filter(|view| view.owner.is_none())
    }

    fn problems_with(&self, facts: &Facts, dry_run: bool) -> Vec<Problem> {
        let rivals = facts.rivals.iter().filter_map(|(name, plan)| self.clash(name, plan));
        let hpas = facts.hpas.iter().filter_map(|hpa| self.clash_with_hpa(hpa));
        let mut requests = self.missing_requests(facts).unwrap_or_default();
        if dry_run {
            // The same dry run may hold the edit that mends the target.
            requests.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
        }
        rivals.chain(hpas).chain(requests).collect()
    }

    fn clash(&self, name: &str, other: &Plan) -> Option<Problem> {
        let Plan { target, hpa_name, .. } = &self.plan;
        if other.target.is_same(target) {
            let message = format!(
                "ScaledObject {name} already scales {target}; put all the triggers in one ScaledObject"
            );
            return Some(Problem::error(TARGET_FIELD, message));
        }
        let message = format!("the HPA of ScaledObject {name} is also named {hpa_name}");
        (other.hpa_name == *hpa_name).then(|| Problem::error(HPA_NAME_FIELD, message))
    }

    fn clash_with_hpa(&self, hpa: &HpaView) -> Option<Problem> {
        let (Plan { target, hpa_name, .. }, name) = (&self.plan, &hpa.name);
        let (is_namesake, competes) = (name == hpa_name, hpa.scales(target) && !hpa.may_share);
        match (competes, self.plan.adopt_hpa) {
            (_, true) if is_namesake => None,
            (true, true) => Some(Problem::error(
                HPA_NAME_FIELD,
                format!("must be {name}, to adopt the HPA that already scales {target}"),
            )),
            (true, false) => Some(Problem::error(
                TARGET_FIELD,
                format!(
                    "HPA {name} already scales {target}; delete it, or adopt it: give its name in \
                     {HPA_NAME_FIELD} and set {TRANSFER_HPA_OWNERSHIP}: \"true\""
                ),
            )),
            (false, _) => is_namesake.then(|| {
                let message = format!("HPA {name} exists, and nothing is scaled until it is gone");
                Problem::warning(HPA_NAME_FIELD, message)
            }),
        }
    }

    fn missing_requests(&self, facts: &Facts) -> Option<Vec<Problem>> {
        let ranges = facts.ranges.as_ref()?;
        let template = PodSpec::deserialize(facts.target.as_ref()?.pointer("/spec/template/spec")?);
        let template = template.ok()?;
        let check = |(index, metric): &(_, _)| requests::check(*index, metric, &template, ranges);
        Some(self.resources.iter().filter_map(check).collect())
    }
}
