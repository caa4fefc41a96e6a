//! The manual against the product: its tables, its manifests and its links.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use upswell_testkit::TempDir;

use crate::support::BINARY;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter();
    let paths = entries.map(|entry| entry.expect("the folder is readable").into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == extension)).collect()
}

fn pages() -> Vec<PathBuf> {
    [files("docs", "md"), vec![Path::new(ROOT).join("README.md")]].concat()
}

/// The names in the first cells of the tables under each heading of `docs/keda.md` that has `word`.
fn rows(word: &str) -> Result<Vec<String>> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/keda.md"))?;
    let sections = page
        .split("\n## ")
        .filter(|section| section.lines().next().is_some_and(|title| title.contains(word)));
    let cells =
        sections.flat_map(str::lines).filter_map(|line| line.strip_prefix('|')?.split('|').next());
    Ok(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect())
}

/// The fields under `path` that no row covers. A row `a.b.*` covers all under `a.b`.
fn undocumented(path: &str, schema: &Value, rows: &[String]) -> Vec<String> {
    let schema = schema.get("items").unwrap_or(schema);
    match schema["properties"].as_object() {
        _ if rows.contains(&format!("{path}.*")) => vec![],
        Some(fields) => fields
            .iter()
            .flat_map(|(name, field)| undocumented(&format!("{path}.{name}"), field, rows))
            .collect(),
        None if rows.iter().any(|row| row == path) => vec![],
        None => vec![path.into()],
    }
}

#[test]
fn every_field_has_a_row() -> Result<()> {
    for crd in upswell::resources::crds() {
        let rows = rows(&crd.spec.names.kind)?;
        let schema = serde_json::to_value(&crd.spec.versions[0].schema)?;
        for part in ["spec", "status"] {
            let missing = undocumented(part, &schema["openAPIV3Schema"]["properties"][part], &rows);
            assert!(
                missing.is_empty(),
                "docs/keda.md has no row for {} {missing:?}",
                crd.spec.names.kind
            );
        }
    }
    Ok(())
}

#[test]
fn every_annotation_and_trigger_type_has_a_row() -> Result<()> {
    let source = fs::read_to_string(Path::new(ROOT).join("src/plan/annotations.rs"))?;
    let annotations =
        source.lines().filter(|line| line.starts_with("pub const") && !line.contains("LABEL:"));
    let rows_of_annotations = rows("Annotations")?;
    let keys: Vec<_> = annotations.filter_map(|line| line.split('"').nth(1)).collect();
    assert!(keys.contains(&"autoscaling.keda.sh/paused"), "{keys:?}");
    for key in keys {
        assert!(
            rows_of_annotations.iter().any(|row| row == key),
            "docs/keda.md has no row for {key}"
        );
    }

    let mut listed = rows("Trigger types")?;
    listed.sort();
    let catalog = upswell::scalers::built_in();
    assert_eq!(listed, catalog.kinds().map(|kind| kind.name).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn every_manifest_in_the_examples_and_the_docs_is_valid() -> Result<()> {
    let scratch = TempDir::new()?;
    let mut manifests = files("examples", "yaml");
    // That page's trigger type exists only in the binary that it builds, which has its own test.
    for page in pages().iter().filter(|page| !page.ends_with("writing-a-scaler.md")) {
        let text = fs::read_to_string(page)?;
        let blocks = text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
        for (index, block) in
            blocks.filter(|block| block.contains("apiVersion: keda.sh/")).enumerate()
        {
            let name = page.file_stem().unwrap_or_default().display();
            manifests.push(scratch.path().join(format!("{name}-{index}.yaml")));
            fs::write(&manifests[manifests.len() - 1], block)?;
        }
    }
    assert!(manifests.len() > 15, "{manifests:?}");
    for manifest in manifests {
        let output = Command::new(BINARY).arg("check").arg(&manifest).output()?;
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
    }
    Ok(())
}

#[test]
fn every_link_leads_somewhere() -> Result<()> {
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page)?;
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            if !target.exists()
                || !(anchor.is_empty() || fs::read_to_string(&target).is_ok_and(has_anchor))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}
