//! The last minutes of one object, in a few hundred bytes. It grows only when something changes.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::clock;
use crate::decide::Cause;

/// The recent levels and changes of one object's count.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Each stands from its step until the next.
    levels: Vec<(u32, Level)>,
    changes: Vec<Change>,
}

/// Demand and replicas at one time. Counts stop at 65,535.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// The replicas that the triggers asked for, if they could be read.
    pub asked: Option<u16>,
    /// The replicas that there were.
    pub replicas: u16,
}

/// One change of the count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// When upswell made or saw it.
    pub at: SystemTime,
    /// The count before.
    pub from: i32,
    /// The count after.
    pub to: i32,
    /// Who made it.
    pub by: Writer,
}

/// Who changed a count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Writer {
    /// upswell, for this cause.
    Upswell(Cause),
    /// The HPA controller.
    Hpa,
    /// Another client, by the name of its field manager.
    Other(Box<str>),
    /// Jobs were created, or have ended.
    Jobs,
    /// The target does not tell.
    Unknown,
}

impl History {
    /// The time that one level covers.
    pub const STEP: Duration = Duration::from_secs(15);
    /// The number of steps that are kept.
    pub const STEPS: u32 = 40;
    const CHANGES: usize = 6;
    /// How far the HPA's time for a change may be from ours. It has whole seconds and its own clock.
    const SAME_MOMENT: Duration = Duration::from_secs(3);

    /// Notes the level at `now`. A step shows its highest level, so that no spike is lost.
    pub fn note_level(&mut self, asked: Option<i32>, replicas: i32, now: SystemTime) {
        let small = |count: i32| u16::try_from(count.max(0)).unwrap_or(u16::MAX);
        let (step, level) =
            (step(now), Level { asked: asked.map(small), replicas: small(replicas) });
        if self.levels.last().is_some_and(|(_, last)| *last == level) {
            return;
        }
        self.levels.retain(|(start, _)| *start <= step);
        let expired = self.levels.windows(2).filter(|pair| pair[1].0 + Self::STEPS <= step).count();
        self.levels.drain(..expired);
        self.levels.reserve_exact(1);
        match self.levels.last_mut().filter(|(start, _)| *start == step) {
            None => self.levels.push((step, level)),
            Some((_, peak)) => {
                peak.asked = peak.asked.max(level.asked);
                peak.replicas = peak.replicas.max(level.replicas);
                if *peak != level {
                    self.levels.push((step + 1, level));
                }
            }
        }
    }

    /// Notes a change, and forgets the oldest if there are too many.
    pub fn note_change(&mut self, change: Change) {
        if self.changes.len() == Self::CHANGES {
            self.changes.remove(0);
        }
        self.changes.reserve_exact(1);
        self.changes.push(change);
    }

    /// Names the HPA for the latest change, if it has no writer and the HPA says it made that one.
    /// A workload that was applied on the server with no `replicas` never has a manager for them.
    pub fn credit_hpa(&mut self, to: i32, at: SystemTime) {
        if let Some(change) = self.changes.last_mut()
            && (&change.by, change.to) == (&Writer::Unknown, to)
            && clock::between(at.min(change.at), at.max(change.at)) <= Self::SAME_MOMENT
        {
            change.by = Writer::Hpa;
        }
    }

    /// The level of each step up to `now`, oldest first. It is shorter for a new object.
    pub fn levels(&self, now: SystemTime) -> impl Iterator<Item = Level> {
        let last = step(now);
        (last.saturating_sub(Self::STEPS - 1)..=last).filter_map(|step| {
            self.levels.iter().rfind(|(start, _)| *start <= step).map(|(_, level)| *level)
        })
    }

    /// The latest changes, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

fn step(time: SystemTime) -> u32 {
    (clock::between(SystemTime::UNIX_EPOCH, time).as_secs() / History::STEP.as_secs()) as u32
}

impl Writer {
    /// Who last changed a workload's `spec.replicas`: a change takes the field from its managers.
    pub fn of(workload: &Value) -> Self {
        let entries = workload["metadata"]["managedFields"].as_array().into_iter().flatten();
        let managers =
            entries.filter(|entry| entry["fieldsV1"]["f:spec"]["f:replicas"].is_object());
        let latest = managers.max_by_key(|entry| entry["time"].as_str());
        match latest.and_then(|entry| entry["manager"].as_str()) {
            // K3s runs the controller manager under its own name.
            Some("kube-controller-manager" | "k3s") => Self::Hpa,
            // A write of ours that seemed to fail, or one by an earlier leader.
            Some("upswell") => Self::Unknown,
            Some(manager) => Self::Other(upswell_scaler::text::printable(manager, 63).into()),
            // A zero that comes through `/scale` has no manager, and no HPA writes one.
            None if workload["spec"]["replicas"] == 0 => Self::Other("a client of /scale".into()),
            None => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_500_000_000 + seconds)
    }

    fn asked(history: &History, seconds: u64) -> Vec<u16> {
        history.levels(at(seconds)).filter_map(|level| level.asked).collect()
    }

    #[test]
    fn a_steady_object_keeps_one_level() {
        let mut history = History::default();
        (0..2000).for_each(|second| history.note_level(Some(3), 3, at(second)));
        assert_eq!(history.levels.capacity(), 1);
        assert_eq!(asked(&history, 2000), [3; 40]);
    }

    #[test]
    fn a_short_spike_shows_for_one_step() {
        let mut history = History::default();
        for (second, asked) in [(0, 1), (16, 90), (17, 2), (18, 1)] {
            history.note_level(Some(asked), 1, at(second));
        }
        assert_eq!(asked(&history, 50), [1, 90, 1, 1]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_stays_small_and_ends_at_the_last_level(
            notes in prop::collection::vec((0..40u64, any::<i32>()), 1..200),
        ) {
            let (mut history, mut second, mut last) = (History::default(), 0, 0);
            for (wait, count) in notes {
                (second, last) = (second + wait, count);
                history.note_level(Some(count), count, at(second));
                history.note_change(Change { at: at(second), from: 0, to: count, by: Writer::Hpa });
            }
            let bytes = history.levels.capacity() * size_of::<(u32, Level)>()
                + history.changes.capacity() * size_of::<Change>();
            prop_assert!(bytes <= 900, "{bytes}");
            prop_assert_eq!(asked(&history, second + 15).pop(), Some(last.clamp(0, 65_535) as u16));
        }
    }

    #[test]
    fn the_hpa_is_credited_only_with_a_nameless_change_of_its_count_and_time() {
        let argo = Writer::Other("argocd".into());
        for (by, to, second, credited) in [
            (Writer::Unknown, 5, 99, Writer::Hpa),
            (Writer::Unknown, 5, 102, Writer::Hpa),
            (Writer::Unknown, 5, 60, Writer::Unknown),
            (Writer::Unknown, 4, 100, Writer::Unknown),
            (argo.clone(), 5, 100, argo),
        ] {
            let mut history = History::default();
            history.note_change(Change { at: at(100), from: 1, to: 5, by });
            history.credit_hpa(to, at(second));
            assert_eq!(history.changes()[0].by, credited, "{to} at {second}");
        }
    }

    #[test]
    fn the_writer_is_the_manager_of_the_field() {
        let owns = |manager: &str, field: &str| json!({"manager": manager, "fieldsV1": {"f:spec": {field: {}}}});
        let other = |name: &str| Writer::Other(name.into());
        for (entries, replicas, writer) in [
            (
                vec![owns("helm", "f:template"), owns("kube-controller-manager", "f:replicas")],
                2,
                Writer::Hpa,
            ),
            (vec![owns("argocd-controller", "f:replicas")], 2, other("argocd-controller")),
            (vec![owns("helm", "f:template")], 0, other("a client of /scale")),
            (vec![], 2, Writer::Unknown),
        ] {
            let workload =
                json!({"metadata": {"managedFields": entries}, "spec": {"replicas": replicas}});
            assert_eq!(Writer::of(&workload), writer);
        }
    }
}
