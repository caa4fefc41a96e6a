//! A report as text for people, as JSON, or as GitHub's workflow commands.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;
use upswell_scaler::text::printable;

use super::{Diagnostic, Failure, Report};
use crate::explain;
use crate::manifests::Excerpt;
use crate::pod_settings::Severity;

const LONGEST_LINE: usize = 2000;

/// How to print a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// As a compiler does, with the source line marked
    #[default]
    Text,
    /// One JSON object
    Json,
    /// Annotations for GitHub Actions
    Github,
}

impl Report {
    /// Prints the findings to `out`. As text, the failures go to `errors`.
    pub fn write(
        &self,
        format: Format,
        colour: bool,
        out: &mut dyn Write,
        errors: &mut dyn Write,
    ) -> io::Result<()> {
        if self.lacks_documents && self.failures.is_empty() {
            writeln!(errors, "warning: the input holds no document, so nothing was checked")?;
        }
        match format {
            Format::Text => self.write_text(colour, out, errors),
            Format::Json => out.write_all(explain::json(&self.to_json(), true)?.as_bytes()),
            Format::Github => self.write_github(out),
        }
    }

    fn write_text(
        &self,
        colour: bool,
        out: &mut dyn Write,
        errors: &mut dyn Write,
    ) -> io::Result<()> {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        for finding in &self.fixed {
            let place = finding
                .at
                .as_ref()
                .map(|(file, at)| format!("{file}:{}", at.line))
                .unwrap_or_default();
            let fix = finding.fix.as_deref().unwrap_or_default();
            writeln!(
                out,
                "{}",
                clean(&format!("fixed[{}]: {place}: {}: {fix}", finding.code, finding.object))
            )?;
        }
        if !self.fixed.is_empty() {
            writeln!(out)?;
        }
        for finding in &self.findings {
            writeln!(out, "{}\n", renderer.render(&[finding_group(finding)]))?;
        }
        out.flush()?;
        for Failure { input, message, at } in &self.failures {
            let group = match at {
                Some(at) => show(
                    Group::with_title(Level::ERROR.primary_title(clean(message))),
                    input,
                    at,
                    None,
                ),
                None => Group::with_title(
                    Level::ERROR.primary_title(clean(&format!("{input}: {message}"))),
                ),
            };
            writeln!(errors, "{}\n", renderer.render(&[group]))?;
        }
        writeln!(out, "{}", self.summary())
    }

    fn summary(&self) -> String {
        let some = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        let fixable = self.findings.iter().filter(|finding| finding.is_fixable()).count();
        let mut line = format!("Checked {}: ", some(self.objects, "object"));
        if !self.fixed.is_empty() {
            line += &format!("{} fixed, ", self.fixed.len());
        }
        line += &format!(
            "{}, {}.",
            some(self.count(Severity::Error), "error"),
            some(self.count(Severity::Warning), "warning")
        );
        if fixable > 0 {
            line += &format!(" --fix mends {fixable}.");
        }
        if !self.failures.is_empty() {
            line += &format!(" {} failed.", some(self.failures.len(), "input"));
        }
        line
    }

    fn write_github(&self, out: &mut dyn Write) -> io::Result<()> {
        let data = |text: &str| clean(text).replace('%', "%25");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let place = |file: &str, at: &Excerpt| {
            format!("file={},line={},col={},", property(file), at.line, at.column)
        };
        let fixed = self.fixed.iter().map(|finding| ("notice", "fixed ", finding));
        let left = self.findings.iter().map(|finding| match finding.severity {
            Severity::Error => ("error", "", finding),
            Severity::Warning => ("warning", "", finding),
        });
        for (level, state, Diagnostic { code, object, message, fix, at, .. }) in fixed.chain(left) {
            let place = at.as_ref().map(|(file, at)| place(file, at)).unwrap_or_default();
            let fix = fix.as_ref().map(|fix| format!("%0AFix: {}", data(fix))).unwrap_or_default();
            writeln!(
                out,
                "::{level} {place}title={state}{code}::{}{fix}",
                data(&format!("{object}: {message}"))
            )?;
        }
        for Failure { input, message, at } in &self.failures {
            let place = at.as_ref().map(|at| place(input, at)).unwrap_or_default();
            writeln!(
                out,
                "::error {place}title=could not check::{}",
                data(&format!("{input}: {message}"))
            )?;
        }
        Ok(())
    }

    fn to_json(&self) -> JsonReport<'_> {
        let failures = self.failures.iter().map(|Failure { input, message, at }| JsonFailure {
            input,
            line: at.as_ref().map(|at| at.line),
            column: at.as_ref().map(|at| at.column),
            message,
        });
        JsonReport {
            findings: self.findings.iter().map(JsonFinding::from).collect(),
            fixed: self.fixed.iter().map(JsonFinding::from).collect(),
            failures: failures.collect(),
            objects: self.objects,
        }
    }
}

fn finding_group(finding: &Diagnostic) -> Group<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let group = Group::with_title(level.primary_title(clean(&finding.message)).id(finding.code));
    let object = clean(&finding.object.to_string());
    let group = match &finding.at {
        Some((file, at)) => show(group, file, at, Some(object)),
        None => group.element(Origin::path(format!("{object}: {}", clean(&finding.field)))),
    };
    group.elements(finding.fix.iter().map(|fix| Level::HELP.with_name("fix").message(clean(fix))))
}

/// Adds the file's name and the marked line.
fn show<'a>(group: Group<'a>, file: &str, at: &Excerpt, label: Option<String>) -> Group<'a> {
    let inert = |text: &str| text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
    let (before, marked) = (inert(&at.text[..at.mark.start]), inert(&at.text[at.mark.clone()]));
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len()).label(label);
    let snippet = Snippet::source(inert(&at.text)).line_start(at.line).annotation(mark);
    if before.chars().count() + 1 == at.column {
        return group.element(snippet.path(clean(file)));
    }
    // The excerpt starts in the middle of its line, so the column cannot be counted from it.
    group.element(Origin::path(clean(file)).line(at.line).char_column(at.column)).element(snippet)
}

fn clean(text: &str) -> String {
    printable(text, LONGEST_LINE)
}

#[derive(Serialize)]
struct JsonReport<'a> {
    findings: Vec<JsonFinding<'a>>,
    fixed: Vec<JsonFinding<'a>>,
    failures: Vec<JsonFailure<'a>>,
    objects: usize,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    code: &'a str,
    severity: Severity,
    message: &'a str,
    fix: Option<&'a str>,
    fixable: bool,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    field: &'a str,
}

impl<'a> From<&'a Diagnostic> for JsonFinding<'a> {
    fn from(finding: &'a Diagnostic) -> Self {
        let Diagnostic { code, severity, message, fix, object, field, at, .. } = finding;
        Self {
            code,
            severity: *severity,
            message,
            fix: fix.as_deref(),
            fixable: finding.is_fixable(),
            file: at.as_ref().map(|(file, _)| file.as_str()),
            line: at.as_ref().map(|(_, at)| at.line),
            column: at.as_ref().map(|(_, at)| at.column),
            kind: &object.kind,
            namespace: Some(object.namespace.as_str()).filter(|namespace| !namespace.is_empty()),
            name: &object.name,
            field,
        }
    }
}

#[derive(Serialize)]
struct JsonFailure<'a> {
    input: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    message: &'a str,
}
