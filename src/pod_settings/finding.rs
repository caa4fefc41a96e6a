//! What the check reports.

use std::fmt;

use serde::Serialize;

use super::{Map, Place};

/// One pod setting that will not do what its author meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of mistake.
    pub code: Code,
    /// Whether the setting is certainly lost.
    pub severity: Severity,
    /// Where the mistake is written.
    pub at: Spot,
    /// What will go wrong, in one line. It never holds a free-form value, which could be a secret.
    pub message: String,
    /// What to do, in one line, and what doing it costs the running pods.
    pub fix: String,
    /// The fix as data. `None` when only a person can choose it.
    pub edit: Option<Edit>,
}

/// One line for a condition, an event or an admission warning.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}. Fix: {}.", self.code, self.message, self.fix)
    }
}

/// The kinds of mistake. Their names are stable: users silence findings by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// A pod-only key that is outside the pod template only.
    MisplacedKey,
    /// A key with one value outside the template and another in it.
    ConflictingValue,
    /// A key that its owner has dropped or deprecated.
    RetiredKey,
    /// A label where an annotation is read, or the reverse.
    WrongMap,
    /// A key that is read from another kind of object altogether.
    WrongObject,
    /// A near miss of a known key.
    MisspeltKey,
    /// A value that does not do what it seems to.
    WrongValue,
    /// A value that works only in part, or only in some clusters.
    DoubtfulValue,
    /// A boolean or number where Kubernetes takes only a string.
    UnquotedValue,
}

impl Code {
    /// The name that users see, such as `misplaced-key`.
    pub fn as_str(self) -> &'static str {
        self.names().0
    }

    /// The name as the reason of a condition or event, such as `MisplacedKey`.
    pub fn reason(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::MisplacedKey => ("misplaced-key", "MisplacedKey"),
            Self::ConflictingValue => ("conflicting-value", "ConflictingValue"),
            Self::RetiredKey => ("retired-key", "RetiredKey"),
            Self::WrongMap => ("wrong-map", "WrongMap"),
            Self::WrongObject => ("wrong-object", "WrongObject"),
            Self::MisspeltKey => ("misspelt-key", "MisspeltKey"),
            Self::WrongValue => ("wrong-value", "WrongValue"),
            Self::DoubtfulValue => ("doubtful-value", "DoubtfulValue"),
            Self::UnquotedValue => ("unquoted-value", "UnquotedValue"),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How sure a finding is. Errors sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does not work.
    Error,
    /// It may work, or works with a catch.
    Warning,
}

/// One key of one map of one piece of metadata.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    /// Whose metadata.
    pub place: Place,
    /// Annotations or labels.
    pub map: Map,
    /// The key, as written.
    pub key: String,
}

/// A change that mends a finding. None removes a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Add the key, or replace its value.
    Set(Spot, String),
    /// Put the value in quotes, as it is written.
    Quote(Spot),
    /// Give the key another name.
    Rename(Spot, String),
}

/// Users' text as one short line with no control characters.
pub(super) fn printable(text: &str) -> String {
    upswell_scaler::text::printable(text, 120)
}
