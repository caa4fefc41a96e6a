//! `upswell doctor`

use std::process::ExitCode;

use anyhow::{Context, Result};
use jiff::Timestamp;
use upswell_scaler::Catalog;

use super::output::Output;
use super::{cluster, print};
use crate::survey::{self, Cluster, Survey};
use crate::{doctor, explain};

#[derive(clap::Args)]
#[command(after_help = "Exit code 0: no problems. 1: problems. 2: something could not be checked.")]
pub struct Args {
    /// How to print the findings
    #[arg(long, short, value_name = "FORMAT", value_enum, default_value_t)]
    output: Output,

    #[command(flatten)]
    survey: SurveyArgs,
}

/// The flags that `doctor` and `migrate` share.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct SurveyArgs {
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,

    #[command(flatten)]
    options: survey::Options,
}

impl SurveyArgs {
    pub async fn take(self, catalog: &Catalog) -> Result<(Cluster, Survey)> {
        let config = cluster::config(self.context).await.context("cannot use the kubeconfig")?;
        let cluster = Cluster::new(config.try_into()?);
        let survey = Survey::take(&cluster, catalog, &self.options).await?;
        Ok((cluster, survey))
    }
}

pub async fn run(args: Args, catalog: &Catalog) -> Result<ExitCode> {
    let (_, survey) = args.survey.take(catalog).await?;
    let report = doctor::examine(&survey, Timestamp::now());
    if args.output == Output::Json {
        print(&explain::json(&report, true)?)?;
        return Ok(report.exit_code().into());
    }
    let verdict = match (report.exit_code(), survey.keda.is_running()) {
        (0, true) => "This cluster can switch from KEDA.",
        (0, false) => "No problems.",
        (1, _) => "There are problems.",
        _ => "Not everything could be checked.",
    };
    print(&format!("{report}\n{verdict}\n"))?;
    Ok(report.exit_code().into())
}
