//! The rules.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::printable;
use super::metadata::text;
use super::options::Match;
use super::setting::Setting;
use super::table::{ISTIO_INJECT, OtherMap, Rule, Status};
use super::values::{Verdict, fits_a_label, judge};
use super::{Code, Edit, Finding, Map, Metadata, Options, Place, Severity, Spot, Workload};

/// The objects around a workload, where they are known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings<'a> {
    /// The metadata of the ScaledObject that scales it.
    pub scaled_object: Option<&'a Metadata>,
    /// The metadata of its Namespace, which can supply some settings.
    pub namespace: Option<&'a Metadata>,
}

/// Finds the pod settings in and around `workload` that will not work. Errors come first, and the
/// same input always gives the same list.
pub fn check(workload: &Workload, around: Surroundings<'_>, options: &Options) -> Vec<Finding> {
    if workload.is_copy && around.scaled_object.is_none() {
        return Vec::new();
    }
    let template = workload.template.as_ref();
    let places = [
        (Place::Template, template.map(|template| &template.metadata)),
        (Place::JobTemplate, Some(&workload.job_template)),
        (Place::Workload, Some(&workload.own)),
        (Place::ScaledObject, around.scaled_object),
    ];
    let options = options.with(places.iter().filter_map(|(_, metadata)| *metadata));
    let no_containers = BTreeSet::new();
    let containers = template.map_or(&no_containers, |template| &template.containers);

    let mut inspection = Inspection { workload, around, by_key: BTreeMap::new() };
    let mut near_misses = Vec::new();
    for (place, metadata) in places {
        for (map, key, value) in metadata.into_iter().flat_map(Metadata::iter) {
            let setting = |rule| {
                let text = text(value);
                let verdict = judge(rule, key, &text, containers);
                Setting { place, map, key, value, text, rule, verdict }
            };
            match options.rule(map, key) {
                Some(Match::Known(rule))
                    if rule.map != map && rule.other_map == OtherMap::Harmless => {}
                Some(Match::Known(rule)) => {
                    inspection.by_key.entry(key).or_default().push(setting(rule))
                }
                Some(Match::NearMiss(rule)) => near_misses.push(setting(rule)),
                None => {}
            }
        }
    }

    let known = inspection.by_key.values().flatten().flat_map(|setting| {
        [inspection.placement(setting), inspection.status(setting), inspection.value(setting)]
    });
    let mut findings: Vec<_> = known
        .chain(near_misses.iter().map(|setting| inspection.spelling(setting)))
        .flatten()
        .filter(|finding| !options.silences(finding.code.as_str(), &finding.at.key))
        .collect();
    findings.sort_by_key(|finding| (finding.severity, finding.code));
    findings
}

struct Inspection<'a> {
    workload: &'a Workload,
    around: Surroundings<'a>,
    /// Each key's settings, those of the template first.
    by_key: BTreeMap<&'a str, Vec<Setting<'a>>>,
}

impl Inspection<'_> {
    /// Is it in the template, in the right map, with the same value?
    fn placement(&self, setting: &Setting<'_>) -> Option<Finding> {
        let Rule { reader, loss, map, status, other_map, .. } = *setting.rule;
        let (key, here, target) =
            (printable(setting.key), self.name(setting.place), self.path(map));
        let successor = match status {
            Status::Current => None,
            Status::Replaced { by, .. } if self.read(by).is_none() => Some(by),
            _ => return None,
        };
        let value = setting.usable()?;
        let shown = setting.shown(value);

        if let Some(read) = self.read(setting.key) {
            if read.meaning() != value {
                let theirs = match setting.rule.values.quotable() {
                    true => format!("\"{}\"", printable(&read.text)),
                    false => "another value".into(),
                };
                let message = format!(
                    "{shown} on {here} has no effect, because the pods get {theirs} from the template"
                );
                let fix = format!("give it the same value here and in {target}, or remove it here");
                return Some(self.finding(Code::ConflictingValue, setting, message, fix));
            }
            let OtherMap::Deprecated(catch) = other_map else { return None };
            return (setting.is_read() && read.map != map).then(|| {
                let message =
                    format!("{key} is deprecated as {}, which {catch}", setting.map.noun());
                let finding = self.finding(
                    Code::WrongMap,
                    setting,
                    message,
                    format!("add {shown} to {target}"),
                );
                Finding {
                    severity: Severity::Warning,
                    edit: self.add(setting, setting.key),
                    ..finding
                }
            });
        }
        if self.supplied_otherwise(setting) || successor.is_some() && value != "true" {
            return None;
        }

        let mut fix = format!("add {shown} to {target}");
        if let Some(successor) = successor {
            fix += &format!(", with {successor} beside it");
        }
        let edit = self.add(setting, setting.key);
        let finding = if setting.map != map {
            let (written, read) = (setting.map.noun(), map.noun());
            let message = format!(
                "{key} is {written} on {here}, but {reader} reads {read} of the pod, so {loss}"
            );
            self.finding(Code::WrongMap, setting, message, fix)
        } else if self.workload.template.is_some() {
            let message = format!(
                "{key} is on {here} but not in the pod template, so {reader} never sees it and {loss}"
            );
            self.finding(Code::MisplacedKey, setting, message, fix)
        } else {
            let message = format!(
                "{key} does not reach a pod from {here}; unless the pod template, which was not found, has it too, {loss}"
            );
            self.finding(Code::MisplacedKey, setting, message, fix)
        };
        let severity =
            if self.workload.template.is_some() { Severity::Error } else { Severity::Warning };
        Some(Finding { severity, edit, ..finding })
    }

    /// Is the key still read, and from a pod? Reported once, nearest to the pods.
    fn status(&self, setting: &Setting<'_>) -> Option<Finding> {
        let Rule { reader, loss, map, status, .. } = *setting.rule;
        if !std::ptr::eq(setting, self.settings(setting.key).first()?) {
            return None;
        }
        let key = printable(setting.key);
        let retired = |message, fix| self.finding(Code::RetiredKey, setting, message, fix);
        let warning = |finding| Finding { severity: Severity::Warning, ..finding };
        Some(match status {
            Status::Current => return None,
            Status::Replaced { by, .. } if self.read(by).is_some() || self.by_role(map, by) => {
                return None;
            }
            Status::Replaced { since, .. } if setting.usable() == Some("false") => warning(
                retired(format!("{reader} ignores {key} since {since}"), "remove it".into()),
            ),
            Status::Replaced { by, since } => {
                let message = format!(
                    "{reader} {since} and later ignore {key} and read only {by}, so {loss}"
                );
                let finding = retired(message, format!("add {by}: \"true\" to {}", self.path(map)));
                let agreed =
                    self.settings(by).iter().all(|other| other.usable() == setting.usable());
                let edit = if agreed { self.add(setting, by) } else { None };
                let finding = Finding { edit, ..finding };
                if self.workload.template.is_some() { finding } else { warning(finding) }
            }
            Status::Deprecated { field } => {
                let fix = format!("set {field} in the pod template, and remove the key");
                match setting.is_read() {
                    true => warning(retired(
                        format!("{key} is deprecated, and once {reader} drops it {loss}"),
                        fix,
                    )),
                    false => retired(
                        format!("{key} is deprecated and does not reach the pods, so {loss}"),
                        fix,
                    ),
                }
            }
            Status::Dropped { why, fix } => retired(format!("{key} {why}, so {loss}"), fix.into()),
            Status::PerPod if setting.is_read() => return None,
            Status::PerPod => {
                let message = format!(
                    "{reader} compares {key} between pods, so here {loss}, and one value for all in the pod template would not help"
                );
                let fix = "set it on each running pod, or remove it".into();
                self.finding(Code::WrongObject, setting, message, fix)
            }
            Status::ReadFrom(kind) => {
                let message = format!("{reader} reads {key} only from a {kind}, so here {loss}");
                let fix = format!("move it to the pods' {kind}");
                self.finding(Code::WrongObject, setting, message, fix)
            }
        })
    }

    /// Does the value do what it seems to?
    fn value(&self, setting: &Setting<'_>) -> Option<Finding> {
        let shown = setting.shown(&setting.text);
        let rewrite = |code, message, value: Option<&str>| {
            let fix = match value {
                Some(value) if setting.rule.values.quotable() => {
                    format!("write \"{}\"", printable(value))
                }
                _ => "put the value in quotes".into(),
            };
            let value =
                value.filter(|_| !self.is_selected(setting.place, setting.map, setting.key));
            let edit = value.map(|value| Edit::Set(setting.spot(), value.into()));
            Finding { edit, ..self.finding(code, setting, message, fix) }
        };
        if !setting.value.is_string() && !setting.value.is_null() {
            let message = format!(
                "the value of {} is not a string, so Kubernetes refuses the object",
                printable(setting.key)
            );
            if setting.is_lost_word() {
                let is_free = !self.is_selected(setting.place, setting.map, setting.key);
                let edit = is_free.then(|| Edit::Quote(setting.spot()));
                return Some(Finding { edit, ..rewrite(Code::UnquotedValue, message, None) });
            }
            let fault =
                matches!(setting.verdict, Verdict::Needless { .. }).then_some(&*setting.text);
            return Some(rewrite(Code::UnquotedValue, message, setting.usable().or(fault)));
        }
        // Beside a setting that the pods do get, this one is never read.
        if self.read(setting.key).is_some_and(|read| !std::ptr::eq(read, setting)) {
            return None;
        }
        let doubt = |why, fix| Finding {
            severity: Severity::Warning,
            ..self.finding(Code::DoubtfulValue, setting, format!("{shown} {why}"), fix)
        };
        Some(match &setting.verdict {
            Verdict::Good => return None,
            Verdict::Doubtful { why, fix } => doubt(why, fix.clone()),
            Verdict::Needless { why } => doubt(why, "remove the key".into()),
            Verdict::Mendable { why, meant } => {
                rewrite(Code::WrongValue, format!("{shown} {why}"), Some(meant))
            }
            Verdict::Wrong { why, fix } => {
                self.finding(Code::WrongValue, setting, format!("{shown} {why}"), fix.clone())
            }
        })
    }

    /// Is it a slip for a key that the pods lack?
    fn spelling(&self, setting: &Setting<'_>) -> Option<Finding> {
        let Rule { key: meant, reader, loss, map, .. } = *setting.rule;
        let beside = |other: &Setting<'_>| (other.place, other.map) == (setting.place, setting.map);
        if self.settings(meant).iter().any(|other| other.is_read() || beside(other)) {
            return None;
        }
        let message = format!(
            "{} looks like a misspelling of {meant}; {reader} ignores it, so {loss}",
            printable(setting.key)
        );
        let fix = match (setting.place, setting.map == map) {
            (Place::Template, true) => format!("rename it to {meant}"),
            _ => format!("write it as {meant} in {}", self.path(map)),
        };
        // A Service or a policy may select on a label, however it is spelt.
        let suits = setting.suits_its_rule();
        let rename = (suits && setting.map == Map::Annotations)
            .then(|| Edit::Rename(setting.spot(), meant.into()));
        // With such a value it may be the key of another tool.
        let severity =
            if suits || setting.rule.eviction { Severity::Error } else { Severity::Warning };
        let finding = self.finding(Code::MisspeltKey, setting, message, fix);
        Some(Finding { severity, edit: rename, ..finding })
    }

    /// An error with no edit, whose fix says what it costs if it changes the template.
    fn finding(
        &self,
        code: Code,
        setting: &Setting<'_>,
        message: String,
        mut fix: String,
    ) -> Finding {
        let in_place = matches!(
            code,
            Code::WrongValue | Code::DoubtfulValue | Code::UnquotedValue | Code::WrongObject
        );
        if setting.place == Place::Template || !in_place {
            fix = format!("{fix}. {}", self.workload.effect.describe());
        }
        Finding { code, severity: Severity::Error, at: setting.spot(), message, fix, edit: None }
    }

    /// The edit that gives the pods `setting`'s value under `key`, unless that takes a choice.
    fn add(&self, setting: &Setting<'_>, key: &str) -> Option<Edit> {
        let map = setting.rule.map;
        let agreed = |value: &&str| {
            setting.is_read()
                || self.settings(setting.key).iter().all(|other| other.usable() == Some(value))
        };
        let value = setting.usable().filter(agreed).filter(|value| {
            self.workload.template.is_some()
                && !self.settings(setting.key).iter().any(Setting::is_lost_word)
                && (map == Map::Annotations || fits_a_label(value))
                && !self.is_selected(Place::Template, map, key)
        });
        let spot = || Spot { place: Place::Template, map, key: key.into() };
        value.map(|value| Edit::Set(spot(), value.into()))
    }

    fn settings(&self, key: &str) -> &[Setting<'_>] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    /// The setting that the reader of `key` goes by.
    fn read(&self, key: &str) -> Option<&Setting<'_>> {
        let read = self.settings(key).iter().filter(|setting| setting.is_read());
        read.min_by_key(|setting| setting.map != setting.rule.map)
    }

    /// Whether the pods get the same effect from a Rollout's strategy or from their Namespace.
    fn supplied_otherwise(&self, setting: &Setting<'_>) -> bool {
        let Setting { key, rule, .. } = *setting;
        let from_namespace = |namespace: &Metadata| {
            if key == ISTIO_INJECT && setting.meaning() == "true" {
                return match namespace.text(Map::Labels, "istio-injection") {
                    Some(injection) => injection == "enabled",
                    None => namespace.get(Map::Labels, "istio.io/rev").is_some(),
                };
            }
            rule.inherited
                && namespace.text(rule.map, key).is_some_and(|value| value == setting.meaning())
        };
        self.by_role(rule.map, key) || self.around.namespace.is_some_and(from_namespace)
    }

    fn by_role(&self, map: Map, key: &str) -> bool {
        self.workload.by_role.iter().any(|metadata| metadata.get(map, key).is_some())
    }

    fn is_selected(&self, place: Place, map: Map, key: &str) -> bool {
        (place, map) == (Place::Template, Map::Labels)
            && self
                .workload
                .template
                .as_ref()
                .is_some_and(|template| template.selected.contains(key))
    }

    fn name(&self, place: Place) -> String {
        match place {
            Place::Template => "the pod template".into(),
            Place::JobTemplate => "the Job template".into(),
            Place::Workload => format!("the {}", self.workload.kind.resource().1),
            Place::ScaledObject => "the ScaledObject".into(),
        }
    }

    fn path(&self, map: Map) -> String {
        let path = self.workload.kind.path(Place::Template, map).join(".");
        match self.workload.template_ref() {
            Some((kind, name)) => format!("{path} of {} {}", kind.resource().1, printable(name)),
            None => path,
        }
    }
}
