//! Kubernetes events. They are sent in the background, one at a time, and never delay scaling.

use std::time::{Duration, SystemTime};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Client, Resource};
use tokio::sync::mpsc;

use super::subject;
use crate::clock;

/// Events beyond this many waiting are dropped.
const QUEUE: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(10);
/// The API server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;

/// One object may send this many events at once, and one more each [`REFILL`].
const BURST: u32 = 40;
const REFILL: Duration = Duration::from_secs(15);

/// The queue of events to send.
#[derive(Clone)]
pub(super) struct Events(mpsc::Sender<Box<(ObjectReference, Event)>>);

impl Events {
    /// The queue, and the future that empties it.
    pub fn new(client: Client) -> (Self, impl Future<Output = ()>) {
        let (sender, mut receiver) = mpsc::channel::<Box<(ObjectReference, Event)>>(QUEUE);
        let delivery = async move {
            while let Some(queued) = receiver.recv().await {
                let (object, event) = *queued;
                // A recorder keeps what it sends for minutes, to merge repeats. Ours mark changes.
                let recorder = Recorder::new(client.clone(), "upswell".into());
                match tokio::time::timeout(DEADLINE, recorder.publish(&event, &object)).await {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => {
                        tracing::debug!("event {} was not stored: {error}", event.reason)
                    }
                    Err(_) => tracing::debug!("event {} was not stored in time", event.reason),
                }
            }
        };
        (Self(sender), delivery)
    }
}

/// Announces what happens to one object, in the log and as events. A source that flaps cannot flood
/// the API server through it.
pub(super) struct Announcer {
    events: Events,
    /// When the object's allowance will be whole again.
    refilled: SystemTime,
}

impl Announcer {
    pub fn new(events: &Events) -> Self {
        Self { events: events.clone(), refilled: SystemTime::UNIX_EPOCH }
    }

    pub fn normal(&mut self, object: &impl Resource<DynamicType = ()>, reason: &str, note: &str) {
        subject::span().in_scope(|| tracing::info!(reason, "{note}"));
        self.send(object.object_ref(&()), EventType::Normal, reason, note);
    }

    pub fn warning(&mut self, object: &impl Resource<DynamicType = ()>, reason: &str, note: &str) {
        subject::span().in_scope(|| tracing::warn!(reason, "{note}"));
        self.send(object.object_ref(&()), EventType::Warning, reason, note);
    }

    fn send(&mut self, object: ObjectReference, type_: EventType, reason: &str, note: &str) {
        let now = clock::now();
        if clock::between(now, self.refilled) >= REFILL * BURST {
            return;
        }
        self.refilled = self.refilled.max(now) + REFILL;
        let note = Some(note[..note.floor_char_boundary(MAX_NOTE_BYTES)].to_owned());
        let event =
            Event { type_, reason: reason.into(), note, action: reason.into(), secondary: None };
        // A full queue drops the event; the log has it.
        let _ = self.events.0.try_send(Box::new((object, event)));
    }
}
