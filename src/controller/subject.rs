//! Which object a task looks after, for its log lines.
//!
//! A span around each pass would be formatted every time, and most passes log nothing.

use std::borrow::Cow;

use kube::Resource;
use tracing::Span;

use super::ObjectKey;

tokio::task_local! {
    static SUBJECT: (Cow<'static, str>, ObjectKey);
}

/// Runs `work` on behalf of an object.
pub(super) fn scope<K: Resource<DynamicType = ()>, F: Future>(
    key: ObjectKey,
    work: F,
) -> impl Future<Output = F::Output> + use<K, F> {
    SUBJECT.scope((K::kind(&()), key), work)
}

/// The span that names the object, if this task has one.
pub(super) fn span() -> Span {
    let span = |(kind, key): &(Cow<str>, ObjectKey)| tracing::info_span!("object", %kind, %key);
    SUBJECT.try_with(span).unwrap_or_else(|_| Span::none())
}
