//! Findings as SARIF 2.1.0, which code hosts show on a pull request.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::finding::{Finding, Kind};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Paths in `repo` are relative to the checkout. Those of another source have its name as their base.
pub fn log(findings: &[Finding], repo: &str) -> Value {
    let driver = json!({ "name": "dendra", "version": env!("CARGO_PKG_VERSION"), "rules": Kind::ALL.map(rule) });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": findings.iter().map(|it| result(it, repo)).collect_vec() }],
    })
}

fn rule(kind: Kind) -> Value {
    let description = match kind {
        Kind::BrokenUse => "A call, a name or an override resolved before this change, and does not now.",
        Kind::MissedTwin => "A method still has the code that this change replaced in another.",
        Kind::Untested => "No test reaches a changed method that has branches.",
    };
    json!({ "id": kind.name(), "shortDescription": { "text": description }, "defaultConfiguration": { "level": level(kind) } })
}

fn level(kind: Kind) -> &'static str {
    ["error", "warning", "note"][kind as usize]
}

fn result(finding: &Finding, own_repo: &str) -> Value {
    let mut text = format!("{}.", finding.message);
    let mut related = Vec::new();
    if let Some(twin) = &finding.twin {
        text += &format!(" The same edit here would be:\n\n{}", twin.suggestion);
        let edited = location(own_repo, &twin.repo, &twin.edited.path, twin.edited.start_line as i32);
        related.push(json!({ "physicalLocation": edited, "message": { "text": "The method that was edited" } }));
    }
    text += &format!("\nTo dismiss this, add {} to {}.", finding.id, super::DISMISSED_FILE);
    json!({
        "ruleId": finding.kind.name(),
        "level": level(finding.kind),
        "message": { "text": plain(&text) },
        "locations": [{ "physicalLocation": location(own_repo, &finding.repo, &finding.path, finding.line) }],
        "relatedLocations": related,
        "partialFingerprints": { "dendra/v1": finding.id },
    })
}

fn location(own_repo: &str, repo: &str, path: &str, line: i32) -> Value {
    let base = if repo == own_repo { "%SRCROOT%" } else { repo };
    let uri = utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string();
    json!({ "artifactLocation": { "uri": uri, "uriBaseId": base }, "region": { "startLine": line } })
}

/// In a message, brackets would make a link, and braces a placeholder.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
