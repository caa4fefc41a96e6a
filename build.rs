//! Has the linker put the functions that a running upswell calls side by side.
//!
//! They are a fifth of the code. Left scattered, they keep most of the binary resident, and each
//! wake-up touches many more pages. A stale or unusable list costs only that.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const FUNCTIONS: &str = "link/functions.txt";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    if env::var("PROFILE")? != "release" || env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let mut sections = String::new();
    for name in fs::read_to_string(FUNCTIONS)?.lines() {
        writeln!(sections, "*(.text.{name}* .text.unlikely.{name}*)")?;
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let script = folder.join("order.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;

    let argument = format!("-T{}", script.display());
    if linker_takes(&argument, &folder)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// LLD and GNU ld read such a script. gold and mold do not.
fn linker_takes(argument: &str, folder: &Path) -> Result<bool, Box<dyn Error>> {
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let linked = Command::new(env::var("RUSTC")?)
        .arg(folder.join("empty.rs"))
        .arg("--out-dir")
        .arg(folder)
        .args(["--target", &env::var("TARGET")?, &format!("-Clink-arg={argument}")])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'))
        .output()?;
    Ok(linked.status.success())
}
