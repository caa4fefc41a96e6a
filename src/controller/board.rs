//! Where each object shows its latest decision, and the HPA's queries are answered from.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::Notify;

use super::scaled_job::JobReports;
use super::{Entry, Latest, ObjectKey, ObjectKind, Record};
use crate::clock;
use crate::decide::{Answer, Decision, Freshness, PATIENCE, TriggerFacts};
use crate::readings::Feed;
use crate::serve::{MetricError, MetricQuery, MetricSource, MetricValue};

/// The latest report of every ScaledObject and ScaledJob.
#[derive(Default)]
pub struct Board {
    objects: RwLock<HashMap<ObjectKey, Arc<Slot>>>,
    pub(super) jobs: JobReports,
}

/// What an object's worker last saw and decided.
#[derive(Default)]
pub struct Report {
    /// Its triggers and their readings.
    pub triggers: Vec<TriggerFacts>,
    /// What it decided. The marks that make its answers safe are stored.
    pub decision: Decision,
    /// Why it serves no metric at all.
    pub refusal: Option<String>,
    /// The feed of each trigger that has one.
    pub(super) feeds: Vec<Option<Arc<Feed>>>,
}

#[derive(Default)]
struct Slot {
    report: Mutex<Option<Arc<Report>>>,
    shown: Notify,
    asked: Mutex<Option<SystemTime>>,
    record: Mutex<Record>,
}

/// One object's place on the board, given up when dropped.
pub(super) struct Post {
    board: Arc<Board>,
    key: ObjectKey,
    slot: Arc<Slot>,
}

impl Board {
    pub(super) fn post(self: &Arc<Self>, key: ObjectKey) -> Post {
        let slot = Arc::<Slot>::default();
        self.objects.write().insert(key.clone(), slot.clone());
        Post { board: self.clone(), key, slot }
    }

    /// The `wanted` objects that have been through a pass, by namespace and name.
    pub fn entries(&self, wanted: impl Fn(ObjectKind, &ObjectKey) -> bool) -> Vec<Entry> {
        let (objects, jobs) = (self.objects.read(), self.jobs.read());
        let objects = objects.iter().filter(|(key, _)| wanted(ObjectKind::ScaledObject, key));
        let objects = objects.filter_map(|(key, slot)| {
            Some((key, Latest::Object(slot.report.lock().clone()?), &slot.record))
        });
        let jobs = jobs.iter().filter(|(key, _)| wanted(ObjectKind::ScaledJob, key));
        let jobs =
            jobs.map(|(key, (report, record))| (key, Latest::Job(report.clone()), &**record));
        let copy = |(key, latest, record): (&ObjectKey, _, &Mutex<Record>)| {
            let record = Some(record.lock().clone()).filter(Record::is_described)?;
            Some(Entry { key: key.clone(), latest, record })
        };
        let mut entries: Vec<_> = objects.chain(jobs).filter_map(copy).collect();
        entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        entries
    }

    /// The number of ScaledObjects.
    pub(super) fn len(&self) -> usize {
        self.objects.read().len()
    }
}

impl Post {
    pub fn show(&self, report: Arc<Report>) {
        *self.slot.report.lock() = Some(report);
        self.slot.shown.notify_waiters();
    }

    /// Stops answering for the object, and lets its feeds go.
    pub fn withdraw(&self) {
        let refusal = Some("the ScaledObject is being deleted".into());
        self.show(Arc::new(Report { refusal, ..Report::default() }));
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.slot.record.lock()
    }

    /// When one of the object's metrics was last asked for or answered.
    pub fn asked(&self) -> Option<SystemTime> {
        *self.slot.asked.lock()
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        let mut slots = self.board.objects.write();
        if slots.get(&self.key).is_some_and(|slot| Arc::ptr_eq(slot, &self.slot)) {
            slots.remove(&self.key);
        }
    }
}

#[async_trait]
impl MetricSource for Board {
    async fn metric(&self, query: &MetricQuery) -> Result<MetricValue, MetricError> {
        let key = ObjectKey::new(&query.namespace, &query.scaled_object);
        let slot = self.objects.read().get(&key).cloned();
        let slot =
            slot.ok_or_else(|| MetricError::NotFound(format!("ScaledObject {key} is not known")))?;
        let asked = clock::now();
        *slot.asked.lock() = Some(asked);
        let value = slot.answer(&query.metric, asked).await;
        *slot.asked.lock() = Some(clock::now());
        value
    }
}

impl Slot {
    async fn answer(&self, metric: &str, asked: SystemTime) -> Result<MetricValue, MetricError> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let newer = self.shown.notified();
            let report = self.report.lock().clone();
            let answer = report.as_ref().map(|report| report.answer(metric)).transpose()?;
            if let Some((report, answer)) = report.as_ref().zip(answer) {
                let freshness = answer.freshness(asked);
                if let Freshness::Await(since) | Freshness::Hung(since) = freshness {
                    let feeds = report.feeds.get(answer.triggers.clone()).unwrap_or_default();
                    feeds.iter().flatten().for_each(|feed| feed.refresh_since(since));
                }
                if !matches!(freshness, Freshness::Await(_)) {
                    return served(answer, answer.value.clone());
                }
            }
            if tokio::time::timeout_at(deadline, newer).await.is_err() {
                let starting =
                    || MetricError::Unavailable("the ScaledObject has not been read yet".into());
                let answer = answer.ok_or_else(starting)?;
                return served(answer, answer.when_late(clock::now()));
            }
        }
    }
}

impl Report {
    fn answer(&self, metric: &str) -> Result<&Answer, MetricError> {
        if let Some(refusal) = &self.refusal {
            return Err(MetricError::Unavailable(refusal.clone()));
        }
        let is_asked = |name: &str| name == metric || name.to_lowercase() == metric.to_lowercase();
        let answer = self.decision.answers.iter().find(|answer| is_asked(&answer.metric));
        answer.ok_or_else(|| MetricError::NotFound("the ScaledObject has no such metric".into()))
    }
}

fn served(answer: &Answer, value: Result<i64, String>) -> Result<MetricValue, MetricError> {
    Ok(MetricValue { name: answer.metric.clone(), milli: value.map_err(MetricError::Unavailable)? })
}
