//! The conditions that ScaledObjects and ScaledJobs have in common.
//!
//! A message holds no value or count that moves with the load, or every poll would be a write.

use std::borrow::Cow;

use upswell_scaler::text::printable;

use crate::plan::Problem;
use crate::pod_settings::{Finding, Severity};
use crate::resources::Condition;

pub const READY: &str = "Ready";
pub const ACTIVE: &str = "Active";
pub const PAUSED: &str = "Paused";
pub const POD_TEMPLATE_VALID: &str = "PodTemplateValid";
pub const SETTINGS_APPLIED: &str = "SettingsApplied";

pub const TRIGGER_ERROR: &str = "TriggerError";
pub const PARTIAL_TRIGGER_ERROR: &str = "PartialTriggerError";
pub const FALLBACK_EXISTS: &str = "FallbackExists";

/// The reasons whose messages quote a source's error.
pub const QUOTE_SOURCES: [&str; 4] =
    [TRIGGER_ERROR, PARTIAL_TRIGGER_ERROR, FALLBACK_EXISTS, "FailedGetExternalMetric"];

const MAX_MESSAGE_CHARS: usize = 4000;

type Text = Cow<'static, str>;

/// What a condition should say.
#[derive(Hash)]
pub enum Verdict {
    /// True, False or Unknown, with a reason and a message.
    Is(Option<bool>, Text, Text),
    /// Nothing new is known, so what is stored stands.
    Unchanged,
    /// It does not apply to this object.
    Absent,
}

pub fn yes(reason: impl Into<Text>, message: impl Into<Text>) -> Verdict {
    Verdict::Is(Some(true), reason.into(), message.into())
}

pub fn no(reason: impl Into<Text>, message: impl Into<Text>) -> Verdict {
    Verdict::Is(Some(false), reason.into(), message.into())
}

pub fn unknown(reason: impl Into<Text>, message: impl Into<Text>) -> Verdict {
    Verdict::Is(None, reason.into(), message.into())
}

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Conditions of other types stay as they are.
pub fn set(conditions: &mut Vec<Condition>, type_: &str, verdict: Verdict) {
    let position = conditions.iter().position(|condition| condition.type_ == type_);
    let (status, reason, message) = match verdict {
        Verdict::Is(status, reason, message) => {
            (status, reason.into_owned(), printable(&message, MAX_MESSAGE_CHARS))
        }
        Verdict::Unchanged if position.is_some() => return,
        Verdict::Unchanged => (None, "UnknownState".into(), "Not known yet".into()),
        Verdict::Absent => return conditions.retain(|condition| condition.type_ != type_),
    };
    let status = status.map_or("Unknown", |status| if status { "True" } else { "False" });
    let condition = Condition { type_: type_.into(), status: status.into(), reason, message };
    match position {
        Some(position) => conditions[position] = condition,
        None => conditions.push(condition),
    }
}

/// `PodTemplateValid`. `preface` goes before the findings, if there are any.
pub fn pod_settings(findings: &[Finding], preface: Option<String>) -> Verdict {
    let Some(worst) = findings.first() else {
        return yes("PodSettingsValid", "Every known pod setting reaches the pods");
    };
    let notes = preface.into_iter().chain(overflow(findings));
    let lines: Vec<_> = notes.chain(findings.iter().map(ToString::to_string)).collect();
    Verdict::Is(
        Some(worst.severity != Severity::Error),
        worst.code.reason().into(),
        lines.join(" ").into(),
    )
}

/// What `PodTemplateValid` says if its message has no room for all of `findings`.
pub fn overflow(findings: &[Finding]) -> Option<String> {
    let length: usize = findings.iter().map(|finding| finding.to_string().len() + 1).sum();
    let note =
        || format!("There are {} findings; `upswell check --cluster` lists all.", findings.len());
    (length > MAX_MESSAGE_CHARS).then(note)
}

/// `SettingsApplied`, which lists the warnings among `problems`.
pub fn settings_applied<'a>(problems: impl Iterator<Item = &'a Problem>) -> Verdict {
    match Problem::join(problems.filter(|problem| !problem.is_error())) {
        warnings if warnings.is_empty() => Verdict::Absent,
        warnings => no("SettingHasNoEffect", warnings),
    }
}

/// Each condition whose status or reason is not as it was `before`, with what it was.
pub fn changes<'a>(
    before: &'a [Condition],
    after: &'a [Condition],
) -> impl Iterator<Item = (Option<&'a Condition>, &'a Condition)> {
    let pairs = after.iter().map(|new| (find(before, &new.type_), new));
    pairs.filter(|(old, new)| {
        old.is_none_or(|old| old.status != new.status || old.reason != new.reason)
    })
}

/// The conditions without what a source said of its failure, which can change at every poll.
pub fn without_causes(conditions: &[Condition]) -> Vec<Condition> {
    let mut conditions = conditions.to_vec();
    let quoting = conditions.iter_mut().filter(|each| QUOTE_SOURCES.contains(&&*each.reason));
    quoting.for_each(|condition| condition.message.clear());
    conditions
}
