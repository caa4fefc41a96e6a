//! `upswell check`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use kube::Client;
use upswell_scaler::Catalog;

use crate::check::{Checker, Failure, Format, Report};
use crate::{manifests, pod_settings};

/// Find settings that will not work, in manifests or in a cluster
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit code 0: nothing is wrong. 1: findings. 2: something could not be checked."
)]
pub struct Args {
    /// Files and folders of YAML or JSON; `-` is standard input
    #[arg(value_name = "PATH", required_unless_present = "cluster")]
    paths: Vec<PathBuf>,

    /// Mend what takes no choice, in place; standard input goes to standard output
    #[arg(long)]
    fix: bool,

    /// Print what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,

    /// Exit 1 for warnings too
    #[arg(long)]
    strict: bool,

    /// How to print the findings
    #[arg(long, short, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Check the live objects of a namespace instead of files
    #[arg(long, conflicts_with_all = ["paths", "fix", "diff"])]
    cluster: bool,

    /// The namespace to check [default: that of the context]
    #[arg(long, short, conflicts_with = "paths", value_parser = super::cluster::namespace)]
    namespace: Option<String>,

    /// Check every namespace
    #[arg(long, short = 'A', conflicts_with_all = ["paths", "namespace"])]
    all_namespaces: bool,

    /// The kubeconfig context to use
    #[arg(long, conflicts_with = "paths")]
    context: Option<String>,

    #[command(flatten)]
    pod_settings: pod_settings::Options,
}

/// Runs the check and prints its report.
pub async fn run(args: Args, catalog: &Catalog) -> ExitCode {
    let checker = Checker { catalog, options: &args.pod_settings };
    let (report, product) = match args.cluster {
        true => (check_cluster(checker, &args).await, None),
        false => check_files(checker, &args),
    };
    match print(&report, product, args.output) {
        // Whoever closed the pipe has read all that they want.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: cannot print the report: {error}");
            ExitCode::from(2)
        }
        _ => report.exit_code(args.strict).into(),
    }
}

/// Gives the report, and a diff or mended manifests if they were asked for.
fn check_files(checker: Checker<'_>, args: &Args) -> (Report, Option<Vec<u8>>) {
    let (mut sources, mut failures) = (Vec::new(), Vec::new());
    for source in manifests::load(&args.paths) {
        match source {
            Ok(source) => sources.push(source),
            Err(unreadable) => failures.push(Failure::new(unreadable.name, unreadable.cause)),
        }
    }
    let (mut report, product) = if args.diff {
        (checker.files(&sources), Some(checker.fix(&sources).diff().into_bytes()))
    } else if args.fix {
        let mut fixed = checker.fix(&sources);
        fixed.save();
        let piped: Vec<_> = fixed
            .texts()
            .filter(|(source, _)| source.path.is_none())
            .map(|(source, text)| source.encode(text))
            .collect();
        (fixed.report, (!piped.is_empty()).then(|| piped.join(&b"\n---\n"[..])))
    } else {
        (checker.files(&sources), None)
    };
    report.failures.splice(..0, failures);
    (report, product)
}

async fn check_cluster(checker: Checker<'_>, args: &Args) -> Report {
    let client = match connect(args.context.clone()).await {
        Ok(client) => client,
        Err(cause) => {
            return Report {
                failures: vec![Failure::new("the cluster", cause)],
                ..Report::default()
            };
        }
    };
    let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace());
    checker.cluster(client.clone(), (!args.all_namespaces).then_some(namespace)).await
}

async fn connect(context: Option<String>) -> anyhow::Result<Client> {
    Ok(super::cluster::config(context).await?.try_into()?)
}

/// A product has standard output to itself, so that it can be piped on.
fn print(report: &Report, product: Option<Vec<u8>>, format: Format) -> io::Result<()> {
    let (out, is_terminal): (Box<dyn Write>, _) = match product {
        Some(product) => {
            io::stdout().write_all(&product)?;
            io::stdout().flush()?;
            (Box::new(io::stderr()), io::stderr().is_terminal())
        }
        None => (Box::new(io::stdout()), io::stdout().is_terminal()),
    };
    let colour = super::output::has_colour(is_terminal);
    let mut out = BufWriter::new(out);
    report.write(format, colour, &mut out, &mut io::stderr())?;
    out.flush()
}
