//! Parse once: a resource and its credentials become a validated plan, with defaults filled in.
//!
//! The controller, the webhook and `upswell check` all come through here, so they agree.
//!
//! - [`Plan`] holds what a ScaledObject says by itself, and [`JobPlan`] a ScaledJob.
//! - [`TriggerPlan`] is one trigger, built with its [`credentials`]. It fails alone.
//! - The `validate_` functions find everything that is wrong without a cluster.

pub mod annotations;
pub mod credentials;
mod fast_scale_up;
mod job;
mod modifiers;
mod object;
mod problem;
mod requests;
mod triggers;
mod validate;

pub use credentials::{validate_authentication, validate_cluster_authentication};
pub use fast_scale_up::FastScaleUp;
pub use job::{Combination, JobPlan, RolloutPlan, Strategy, job_edit_warning};
pub use modifiers::{COMPOSITE_METRIC, Composite};
pub use object::{FallbackPlan, HPA_NAME_FIELD, Pause, Plan, Target, is_object_name};
pub use problem::{Problem, Severity};
pub use requests::missing_request;
pub use triggers::{ExternalMetric, Owner, TriggerPlan, allowed_triggers, is_resource, to_milli};
pub use validate::{validate_scaled_job, validate_scaled_object};
