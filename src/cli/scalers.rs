//! `upswell scalers`: the trigger types, or one type's parameters.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use upswell_scaler::text::printable;
use upswell_scaler::{Catalog, Kind, Param};

#[derive(clap::Args)]
pub struct Args {
    /// A trigger type, such as prometheus
    #[arg(value_name = "TYPE")]
    kind: Option<String>,
}

pub fn run(args: &Args, catalog: &Catalog) -> Result<ExitCode> {
    let text = match &args.kind {
        None => list(catalog),
        Some(name) => describe(catalog.get(name).ok_or_else(|| {
            anyhow!("there is no trigger type \"{}\"; {}", printable(name, 63), catalog.hint(name))
        })?),
    };
    super::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn list(catalog: &Catalog) -> String {
    let width = catalog.kinds().map(|kind| kind.name.len()).max().unwrap_or(0);
    catalog.kinds().map(|kind| format!("{:width$}  {}\n", kind.name, kind.summary)).collect()
}

fn describe(kind: &Kind) -> String {
    let params: String = kind.params.iter().map(describe_param).collect();
    format!("{}: {}\n{params}", kind.name, kind.summary)
}

fn describe_param(param: &Param) -> String {
    let facts = [
        Some(param.type_name.clone()),
        param.required.then(|| "required".into()),
        param.default.map(|default| format!("default {default}")),
        param.secret.then(|| "secret".into()),
        Some(format!("from {}", param.places())),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let names: Vec<_> = param.names().collect();
    format!("\n{} ({})\n    {}\n", names.join(", "), facts.join("; "), param.meaning())
}
