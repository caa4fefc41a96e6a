//! What can be wrong with a resource.

use std::fmt::{self, Display};

/// One fault in a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// The path of the field, such as `spec.triggers[0].metadata.url`.
    pub field: String,
    /// The cause. It never quotes a secret.
    pub message: String,
    /// Whether the resource can work all the same.
    pub severity: Severity,
    /// A warning about a key that is one slip away from a real one. The resource runs, as it does
    /// under KEDA, but not as its author meant.
    pub near_miss: bool,
}

/// How much a [`Problem`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The resource or trigger cannot work.
    Error,
    /// Something in it has no effect.
    Warning,
}

impl Problem {
    /// A fault that stops the resource or trigger from working.
    pub fn error(field: impl Display, message: impl Display) -> Self {
        let (field, message) = (field.to_string(), message.to_string());
        Self { field, message, severity: Severity::Error, near_miss: false }
    }

    /// A setting that has no effect.
    pub fn warning(field: impl Display, message: impl Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(field, message) }
    }

    /// Whether it stops the resource or trigger from working.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Several problems as one message.
    pub fn join<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> String {
        problems.into_iter().map(Problem::to_string).collect::<Vec<_>>().join("; ")
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}
