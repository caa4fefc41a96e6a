//! `upswell check`, as a user runs it. Only the tests in `cluster` need a control plane.

mod cluster;

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use serde_json::Value;
use upswell_testkit::TempDir;

use crate::support::command;

/// A browser pool whose Karpenter key is both misplaced and retired.
const POOL: &str = r#"# Firefox nodes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firefox
  annotations:
    karpenter.sh/do-not-evict: "true" # keep tests alive
    meta.helm.sh/release-name: grid
spec:
  selector:
    matchLabels: {app: firefox}
  template:
    metadata:
      labels: {app: firefox}
    spec:
      containers:
        # The browser.
        - {name: node, image: selenium/node-firefox}
"#;

const SCALER: &str = "---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: firefox
spec:
  scaleTargetRef: {name: firefox}
  triggers:
    - type: selenium-grid
      metadata: {browserName: firefox, url: 'http://127.0.0.1:1/graphql'}
";

const LABELS: &str = "      labels: {app: firefox}\n";

/// [`POOL`] with these annotations in its template.
fn pool_with(annotations: &[&str]) -> String {
    let lines: String = annotations.iter().map(|line| format!("        {line}\n")).collect();
    POOL.replace(LABELS, &format!("{LABELS}      annotations:\n{lines}"))
}

fn mended_pool() -> String {
    pool_with(&[r#"karpenter.sh/do-not-disrupt: "true""#, r#"karpenter.sh/do-not-evict: "true""#])
}

#[derive(Debug)]
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    /// One field of each finding in the JSON output.
    fn findings(&self, field: &str) -> Result<Vec<Value>> {
        let report: Value = serde_json::from_str(&self.out)?;
        let findings = report["findings"].as_array().into_iter().flatten();
        Ok(findings.map(|finding| finding[field].clone()).collect())
    }
}

fn run(folder: &Path, kubeconfig: &Path, args: &[&str], input: &str) -> Result<Run> {
    let mut child = command(kubeconfig)
        .into_std()
        .arg("check")
        .args(args)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    child.stdin.take().expect("a pipe").write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let code = output.status.code().expect("an exit code");
    Ok(Run { code, out: String::from_utf8(output.stdout)?, err: String::from_utf8(output.stderr)? })
}

fn check(folder: &TempDir, args: &[&str]) -> Result<Run> {
    run(folder.path(), Path::new("no-kubeconfig"), args, "")
}

fn check_input(args: &[&str], input: &str) -> Result<Run> {
    run(Path::new("."), Path::new("no-kubeconfig"), &[args, &["-"]].concat(), input)
}

#[test]
fn each_kind_of_manifest_gets_its_exit_code_before_and_after_a_fix() -> Result<()> {
    let unannotated = |text: String| {
        text.replacen("    karpenter.sh/do-not-evict: \"true\" # keep tests alive\n", "", 1)
    };
    let job = r#"apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: encode
  annotations:
    karpenter.sh/do-not-disrupt: "true" # long jobs
spec:
  jobTargetRef:
    template:
      spec: {containers: [{name: encode, image: encode}]}
  triggers:
    - type: prometheus
      metadata: {serverAddress: "http://127.0.0.1:1", query: sum(videos), threshold: "2"}
"#;
    for (text, before, after) in [
        (mended_pool(), 0, 0),
        (mended_pool() + SCALER, 0, 0),
        (String::new(), 0, 0),
        (POOL.to_owned() + SCALER, 1, 0),
        (unannotated(pool_with(&["karpenter.sh/do-not-evict: 'true'"])), 1, 0),
        (job.to_owned(), 1, 0),
        (unannotated(pool_with(&["descheduler.alpha.kubernetes.io/evict: 'false'"])), 1, 1),
    ] {
        let folder = TempDir::new()?;
        let file = folder.write("app.yaml", &text)?;
        assert_eq!(check(&folder, &["app.yaml"])?.code, before, "{text}");
        assert_eq!(check(&folder, &["app.yaml", "--fix"])?.code, after, "{text}");
        assert_eq!(check(&folder, &["app.yaml"])?.code, after, "{text}");
        let fixed = fs::read_to_string(file)?;
        assert_eq!(fixed == text, before == after);
        assert!(text.lines().all(|line| fixed.contains(line)), "{fixed}");
    }
    Ok(())
}

#[test]
fn it_prints_as_a_compiler_does() -> Result<()> {
    let run = check_input(&["--ignore", "retired-key"], POOL)?;
    let want = r#"error[misplaced-key]: karpenter.sh/do-not-evict is on the Deployment but not in the pod template, so Karpenter never sees it and a pod can be evicted in the middle of its work
 --> <stdin>:7:5
  |
7 |     karpenter.sh/do-not-evict: "true" # keep tests alive
  |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ Deployment firefox
  |
  = fix: add karpenter.sh/do-not-evict: "true" to spec.template.metadata.annotations, with karpenter.sh/do-not-disrupt beside it. Applying this replaces the running pods, busy ones too

Checked 1 object: 1 error, 0 warnings. --fix mends 1.
"#;
    assert_eq!(run.out, want);
    Ok(())
}

#[test]
fn json_and_github_output_carry_the_position() -> Result<()> {
    let json = check_input(&["--output", "json"], POOL)?;
    assert_eq!(json.findings("code")?, ["misplaced-key", "retired-key"]);
    assert_eq!(json.findings("line")?, [7, 7]);

    let folder = TempDir::new()?;
    folder.write("a,b\n::c.yaml", POOL)?;
    let github = check(&folder, &[".", "--output", "github"])?.out;
    assert_eq!(github.lines().count(), 2);
    assert!(
        github.starts_with("::error file=./a%2Cb %3A%3Ac.yaml,line=7,col=5,title=misplaced-key::"),
        "{github}"
    );
    Ok(())
}

#[test]
fn warnings_fail_only_when_strict() -> Result<()> {
    let text = mended_pool() + SCALER;
    assert_eq!(check_input(&["--strict"], &text)?.code, 1);
    assert_eq!(check_input(&["--strict", "--ignore", "no-drain"], &text)?.code, 0);
    Ok(())
}

#[test]
fn a_broken_or_missing_file_exits_2_and_the_rest_is_checked() -> Result<()> {
    let folder = TempDir::new()?;
    folder.write("a.yaml", "kind: Service\nmetadata:\n  name: a: b\n")?;
    folder.write("b.YML", POOL)?;
    folder.write("notes.txt", "not: [yaml")?;
    folder.write(".hidden.yaml", "not: [yaml")?;
    let run = check(&folder, &[".", "gone.yaml"])?;
    assert_eq!(run.code, 2);
    assert!(
        run.err.contains("./a.yaml:3:") && run.err.contains("gone.yaml: No such file"),
        "{run:?}"
    );
    assert!(run.out.contains("./b.YML:7:5") && run.out.contains("2 inputs failed"), "{run:?}");
    Ok(())
}

#[test]
fn a_fix_keeps_the_mark_the_line_ends_the_mode_and_the_link() -> Result<()> {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let folder = TempDir::new()?;
    let file = folder.write("app.yaml", windows(POOL))?;
    fs::set_permissions(&file, Permissions::from_mode(0o640))?;
    symlink(&file, folder.path().join("link.yaml"))?;

    let run = check(&folder, &["link.yaml", "--fix"])?;
    assert!(run.code == 0 && run.out.contains("replaces the running pods"), "{run:?}");
    assert_eq!(fs::read_to_string(&file)?, windows(&mended_pool()));
    assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o640);
    assert!(folder.path().join("link.yaml").is_symlink());
    Ok(())
}

#[test]
fn a_fix_that_cannot_be_saved_is_not_called_done() -> Result<()> {
    let folder = TempDir::new()?;
    let file = folder.write("app.yaml", POOL)?;
    fs::set_permissions(&file, Permissions::from_mode(0o444))?;
    let run = check(&folder, &["app.yaml", "--fix", "--output", "json"])?;
    assert_eq!((run.code, run.findings("code")?.len()), (2, 2), "{run:?}");
    assert_eq!(fs::read_to_string(file)?, POOL);
    Ok(())
}

#[test]
fn a_diff_previews_and_a_pipe_is_fixed_in_passing() -> Result<()> {
    let folder = TempDir::new()?;
    let file = folder.write("app.yaml", POOL)?;
    let run = check(&folder, &["app.yaml", "--fix", "--diff"])?;
    assert_eq!((run.code, fs::read_to_string(file)?), (1, POOL.into()));
    assert!(run.out.starts_with("--- app.yaml\n+++ app.yaml\n@@ -12,6 +12,9 @@\n"), "{run:?}");

    let run = check_input(&["--fix"], POOL)?;
    assert_eq!((run.code, run.out), (0, mended_pool()));
    Ok(())
}

#[test]
fn a_cluster_that_is_not_configured_exits_2() -> Result<()> {
    let run = check(&TempDir::new()?, &["--cluster"])?;
    assert!(run.code == 2 && run.err.contains("no-kubeconfig"), "{run:?}");
    Ok(())
}
