//! One task for each object of a kind, told of every change to it.

use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures::FutureExt;
use k8s_openapi::NamespaceResourceScope;
use kube::Resource;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Context;
use super::authentications::HasTriggers;
use super::subject;
use super::watch::{self, Change, ObjectKey, Scope};
use crate::clock;

/// Only kubectl reads it, and it doubles the size of an object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

const AFTER_PANIC: Duration = Duration::from_secs(30);

/// Looks after one object, from its creation to its deletion.
#[async_trait]
pub(super) trait Worker: Send + Sized + 'static {
    type Object: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
        + Clone
        + Debug
        + DeserializeOwned
        + HasTriggers
        + Send
        + Sync;

    /// `wake` asks for a pass.
    fn new(context: Arc<Context>, object: Box<Self::Object>, wake: Arc<Notify>) -> Self;

    /// Takes in a version of the object from the watch.
    fn update(&mut self, object: Box<Self::Object>);

    /// An authentication that the object names was made, edited or deleted.
    fn authentication_changed(&mut self);

    /// Does whatever is due, and says when to run again unless woken first.
    async fn pass(&mut self) -> Option<SystemTime>;

    /// The object no longer exists.
    async fn gone(&mut self);
}

/// The tasks of one kind. They end when this is dropped.
pub(super) struct Workers<W: Worker> {
    context: Arc<Context>,
    tasks: Arc<Tasks<W::Object>>,
}

type Tasks<K> = Mutex<HashMap<ObjectKey, (Arc<Mailbox<K>>, AbortOnDropHandle<()>)>>;

/// Holds only the latest news of an object, so a slow worker cannot fall behind.
struct Mailbox<K> {
    news: Mutex<Option<News<K>>>,
    authentication_changed: AtomicBool,
    wake: Arc<Notify>,
}

enum News<K> {
    Applied(Box<K>),
    Deleted,
}

impl<K> Mailbox<K> {
    fn deliver(&self, news: News<K>) {
        *self.news.lock() = Some(news);
        self.wake.notify_one();
    }
}

impl<W: Worker> Workers<W> {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, tasks: Arc::default() }
    }

    /// Asks an object's worker for a pass.
    pub fn wake(&self, key: &ObjectKey) {
        if let Some((mailbox, _)) = self.tasks.lock().get(key) {
            mailbox.wake.notify_one();
        }
    }

    /// Asks every worker for a pass.
    pub fn wake_all(&self) {
        self.tasks.lock().values().for_each(|(mailbox, _)| mailbox.wake.notify_one());
    }

    /// Keeps a worker running for each object in `scope`.
    pub async fn follow(&self, scope: &Scope) {
        let api = scope.api::<W::Object>(&self.context.client);
        watch::follow(api, None, |change| match change {
            Change::Applied(object) => self.apply(Box::new(object)),
            Change::Deleted(object) => {
                self.context.authentications.drop_user::<W::Object>(ObjectKey::of(object.meta()));
                if let Some((mailbox, _)) = self.tasks.lock().get(&ObjectKey::of(object.meta())) {
                    mailbox.deliver(News::Deleted);
                }
            }
            Change::Listed(present) => {
                self.context.authentications.users_listed::<W::Object>(scope, &present);
                let tasks = self.tasks.lock();
                let absent = tasks.iter().filter(|(key, _)| !present.contains(key));
                absent.for_each(|(_, (mailbox, _))| mailbox.deliver(News::Deleted));
            }
            Change::Refused => {}
        })
        .await;
    }

    fn apply(&self, object: Box<W::Object>) {
        let mut tasks = self.tasks.lock();
        let (mailbox, _) = tasks.entry(ObjectKey::of(object.meta())).or_insert_with_key(|key| {
            let mailbox = Arc::new(Mailbox {
                news: Mutex::new(None),
                authentication_changed: AtomicBool::new(false),
                wake: Arc::default(),
            });
            let work = work::<W>(
                self.context.clone(),
                key.clone(),
                mailbox.clone(),
                Arc::downgrade(&self.tasks),
            );
            (
                mailbox,
                AbortOnDropHandle::new(tokio::spawn(subject::scope::<W::Object, _>(
                    key.clone(),
                    work,
                ))),
            )
        });
        let told = mailbox.clone();
        self.context.authentications.note_user(&*object, move || {
            told.authentication_changed.store(true, Ordering::SeqCst);
            told.wake.notify_one();
        });
        mailbox.deliver(News::Applied(object));
    }
}

/// Drops the parts of an object that no worker reads. The reply to a write has them all.
pub(super) fn slim(object: &mut impl Resource) {
    let metadata = object.meta_mut();
    metadata.managed_fields = None;
    metadata.annotations = metadata.annotations.take().and_then(|mut annotations| {
        annotations.remove(LAST_APPLIED);
        (!annotations.is_empty()).then_some(annotations)
    });
}

async fn work<W: Worker>(
    context: Arc<Context>,
    key: ObjectKey,
    mailbox: Arc<Mailbox<W::Object>>,
    tasks: Weak<Tasks<W::Object>>,
) {
    let mut current: Option<(Option<String>, Box<W>)> = None;
    let mut alarm = None;
    loop {
        tokio::select! {
            () = mailbox.wake.notified() => {}
            () = clock::sleep_until(alarm) => {}
        }
        let news = mailbox.news.lock().take();
        if let Some(news) = news {
            let object = match news {
                News::Applied(object) => Some(object),
                News::Deleted => None,
            };
            // The name may have passed to a new object, and the deletion gone unseen.
            let uid = object.as_ref().map(|object| &object.meta().uid);
            if let Some((_, mut worker)) = current.take_if(|(own, _)| Some(&*own) != uid) {
                worker.gone().await;
            }
            match (&mut current, object) {
                (Some((_, worker)), Some(object)) => worker.update(object),
                (None, Some(object)) => {
                    let uid = object.meta().uid.clone();
                    current = Some((
                        uid,
                        Box::new(W::new(context.clone(), object, mailbox.wake.clone())),
                    ));
                }
                (_, None) => {}
            }
        }

        alarm = match &mut current {
            Some((_, worker)) => {
                if mailbox.authentication_changed.swap(false, Ordering::SeqCst) {
                    worker.authentication_changed();
                }
                let pass = AssertUnwindSafe(worker.pass()).catch_unwind();
                pass.await.unwrap_or_else(|_| Some(clock::now() + AFTER_PANIC))
            }
            None => {
                let Some(tasks) = tasks.upgrade() else { return };
                let mut tasks = tasks.lock();
                if mailbox.news.lock().is_none() {
                    tasks.remove(&key);
                    return;
                }
                None
            }
        };
    }
}
