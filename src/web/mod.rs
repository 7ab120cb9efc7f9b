//! Pages for a browser. Each is one file that requests nothing, and builds itself from its data as text nodes.

use serde::Serialize;

const STYLE: &str = include_str!("style.css");
const LIBRARY: &str = concat!(include_str!("dom.js"), include_str!("charts.js"));

pub fn neuron_report(report: &crate::query::Report) -> String {
    page("Neurons", concat!(include_str!("source.js"), include_str!("explorer.js"), include_str!("report.js")), report)
}

fn page(title: &str, script: &str, data: &impl Serialize) -> String {
    // Nothing in the data can then close its element.
    let data = serde_json::to_string(data).expect("results are plain data").replace('<', "\\u003c");
    // The files are modules, so that tools can check them. Joined, they share one scope.
    let lines = LIBRARY.lines().chain(script.lines()).filter(|line| !line.starts_with("import "));
    let script = itertools::join(lines.map(|line| line.trim_start_matches("export ")), "\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{title} · dendra</title>
<style>{STYLE}</style>
<body>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
"#
    )
}
