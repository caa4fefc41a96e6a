//! Running as `kubectl upswell`, which kubectl does for a program named `kubectl-upswell`.

use std::ffi::OsString;
use std::path::Path;

use clap::Command;

/// The command line as this program was called. As a plugin it explains, unless told otherwise.
pub fn adapt(command: Command, mut args: Vec<OsString>) -> (Command, Vec<OsString>) {
    let program = args.first().and_then(|program| Path::new(program).file_stem());
    if program.is_none_or(|program| program != "kubectl-upswell") {
        return (command, args);
    }
    let place = after_cluster_flags(&args);
    let is_command = args.get(place).and_then(|word| word.to_str()).is_some_and(|word| {
        command.find_subcommand(word).is_some()
            || matches!(word, "help" | "-h" | "--help" | "-V" | "--version")
    });
    let chosen = if is_command { args.remove(place) } else { "explain".into() };
    args.insert(1, chosen);
    (command.bin_name("kubectl upswell"), args)
}

/// kubectl's own commands take these flags first, so its users put them there.
fn after_cluster_flags(args: &[OsString]) -> usize {
    const FLAGS: [&str; 3] = ["-n", "--namespace", "--context"];
    let mut place = 1;
    loop {
        match args.get(place).and_then(|arg| arg.to_str()) {
            Some(arg) if FLAGS.contains(&arg) => place += 2,
            Some(arg) if FLAGS.iter().any(|flag| arg.starts_with(flag)) => place += 1,
            _ => return place,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_plugin_explains_unless_told_otherwise() {
        for (given, meant) in [
            ("/bin/kubectl-upswell web -n shop", "explain web -n shop"),
            ("kubectl-upswell -A", "explain -A"),
            ("kubectl-upswell", "explain"),
            ("kubectl-upswell explain probe", "explain probe"),
            ("kubectl-upswell probe web.yaml", "probe web.yaml"),
            ("kubectl-upswell -n shop explain web", "explain -n shop web"),
            ("kubectl-upswell --context=live -nshop doctor", "doctor --context=live -nshop"),
            ("kubectl-upswell -n probe web", "explain -n probe web"),
            ("kubectl-upswell -n", "explain -n"),
            ("kubectl-upswell --help", "--help"),
            ("upswell web", "web"),
        ] {
            let args = given.split(' ').map(OsString::from).collect();
            let (_, args) = adapt(crate::cli::Cli::command(), args);
            assert_eq!(args[1..].join(" ".as_ref()), meant, "{given}");
        }
    }
}
