//! `cargo demo`: upswell at work on a real control plane, with no cluster, root or Docker.
//!
//! | module | job |
//! |---|---|
//! | [`stage`] | starts everything, and applies the manifests in `examples/` |
//! | [`pod_settings`] | makes a common mistake, and has upswell mend it |
//! | [`load`] | plays the clients and the pods |
//! | [`screen`] | draws the chart, or prints plain lines |

mod load;
mod pod_settings;
mod screen;
mod stage;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::load::Load;
use crate::screen::Screen;
use crate::stage::Stage;

/// The load takes under a minute. A run that takes this long is stuck.
const LONGEST_RUN: Duration = Duration::from_secs(240);

/// Show upswell scaling from zero and back, on a control plane of its own
#[derive(Parser)]
#[command(name = "cargo demo", bin_name = "cargo demo")]
struct Args {
    /// Stay up afterwards, so that you can apply your own manifests
    #[arg(long)]
    keep: bool,
}

fn main() -> ExitCode {
    // Under the product's names this is the product, so one build gives both programs.
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if program.ends_with("upswell") || program.ends_with("kubectl-upswell") {
        return upswell::main(upswell::scalers::built_in());
    }
    run(Args::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

#[tokio::main(flavor = "current_thread")]
async fn run(args: Args) -> Result<ExitCode> {
    let mut screen = Screen::new();
    screen.heading("Starting a Kubernetes control plane, Prometheus and upswell")?;
    screen.say("A first run installs whichever of those programs are not on PATH.")?;
    // Until here a signal simply ends this process, and the test kit's watchdogs clean up.
    let stage = Stage::start().await?;
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut stopped = async || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };

    tokio::select! {
        shown = show(&stage, &mut screen) => shown.map_err(|error| stage.explain(&error))?,
        () = stopped() => return Ok(ExitCode::from(130)),
    }
    if args.keep {
        screen.heading("The cluster stays up until Ctrl-C. In another terminal:")?;
        screen.verbatim(&stage.directions())?;
        stopped().await;
    }
    Ok(ExitCode::SUCCESS)
}

async fn show(stage: &Stage, screen: &mut Screen) -> Result<()> {
    let files = stage.apply_examples().await?;
    screen.say(&format!(
        "Applied {} from examples/, with their waits cut to seconds.",
        files.join(", ")
    ))?;
    screen.say("Nodes, containers and the Selenium Grid are simulated. The rest is real.")?;
    pod_settings::show(&stage.ns, screen).await?;

    screen.heading("Load comes and goes")?;
    let mut load = Load::new(stage);
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    while !load.is_over() {
        ticks.tick().await;
        ensure!(load.elapsed() < LONGEST_RUN, "the workloads did not come back to rest");
        let moment = load.step().await?;
        screen.show(moment)?;
    }
    let (finished, interrupted) = load.outcome();
    screen.heading(&format!(
        "Back at rest: {finished} sessions and jobs finished, and {interrupted} lost their pod"
    ))
}
