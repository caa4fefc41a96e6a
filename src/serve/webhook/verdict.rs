//! The webhook's answer.

use std::collections::HashSet;
use std::fmt::Display;

use serde_json::{Value, json};
use upswell_scaler::text::printable;

use crate::plan::Problem;

/// The most refusals, and the most warnings, in one answer.
const MAX_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 600;

/// Why a write is refused, if it is, and what its author should know.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    refusals: Vec<String>,
    warnings: Vec<String>,
}

impl Verdict {
    /// An error that the object had `before` only warns, so that a faulty object can be paused, or
    /// mended a step at a time.
    pub fn new(problems: Vec<Problem>, before: &[Problem]) -> Self {
        let before: HashSet<_> = before.iter().collect();
        let (refusals, warnings): (Vec<_>, Vec<_>) =
            problems.iter().partition(|problem| problem.is_error() && !before.contains(problem));
        let lines = |problems: Vec<&Problem>| problems.iter().map(ToString::to_string).collect();
        Self { refusals: lines(refusals), warnings: lines(warnings) }
    }

    /// The first reason to refuse the write.
    pub fn refusal(&self) -> Option<&str> {
        self.refusals.first().map(String::as_str)
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = impl Display>) {
        self.warnings.extend(warnings.into_iter().map(|warning| warning.to_string()));
    }

    /// The `AdmissionResponse` to the request `uid`.
    pub fn into_response(self, uid: &str) -> Value {
        let allowed = self.refusals.is_empty();
        let mut response =
            json!({"uid": uid, "allowed": allowed, "warnings": shown(&self.warnings)});
        if !allowed {
            // With the reason `Invalid`, kubectl would look for a list of causes.
            let message = shown(&self.refusals).join("; ");
            response["status"] = json!({"code": 403, "reason": "Forbidden", "message": message});
        }
        response
    }
}

fn shown(lines: &[String]) -> Vec<String> {
    let more = lines.len().saturating_sub(MAX_LINES);
    let first = lines.iter().take(MAX_LINES).map(|line| printable(line, MAX_LINE_CHARS));
    first.chain((more > 0).then(|| format!("and {more} more"))).collect()
}
