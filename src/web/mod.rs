//! Pages for a browser. Each is one file that requests nothing from elsewhere, and builds itself from its data as text nodes.

use serde::Serialize;

const STYLE: &str = include_str!("style.css");
const LIBRARY: &str = concat!(include_str!("dom.js"), include_str!("format.js"), include_str!("charts.js"));
/// What the report and the application share.
const EXPLORER: &str = concat!(
    include_str!("words.js"),
    include_str!("source.js"),
    include_str!("methods.js"),
    include_str!("trouble.js"),
    include_str!("paging.js"),
    include_str!("navigation.js"),
    include_str!("neuron.js"),
    include_str!("explorer-controls.js"),
    include_str!("explorer.js"),
);
/// The last script starts the page.
const REPORT: &str = concat!(
    include_str!("report-catalogue.js"),
    include_str!("report-probes.js"),
    include_str!("report-rankings.js"),
    include_str!("report.js"),
);
/// The last script starts the page.
const APPLICATION: &str = concat!(
    include_str!("client.js"),
    include_str!("routes.js"),
    include_str!("javadoc.js"),
    include_str!("relations.js"),
    include_str!("search-view.js"),
    include_str!("file-view.js"),
    include_str!("symbol-view.js"),
    include_str!("api-view.js"),
    include_str!("method-view.js"),
    include_str!("neurons-view.js"),
    include_str!("tag-views.js"),
    include_str!("health-view.js"),
    include_str!("application.js"),
);

pub fn neuron_report(report: &crate::query::Report) -> String {
    page("Neurons", &[EXPLORER, REPORT].concat(), report)
}

/// The page that calls the HTTP API.
pub fn application() -> String {
    page("Search", &[EXPLORER, APPLICATION].concat(), &())
}

/// Lines through points.
#[derive(Serialize)]
pub struct Plot {
    pub title: String,
    /// What the horizontal axis counts.
    pub across: &'static str,
    pub series: serde_json::Map<String, serde_json::Value>,
}

impl Plot {
    /// Each series has a name, and a value for each whole number from `first` on.
    pub fn new<'s>(
        title: String,
        across: &'static str,
        first: usize,
        series: impl Iterator<Item = (String, &'s [f64])>,
    ) -> Self {
        let points =
            |(name, values): (String, &[f64])| (name, serde_json::json!((first..).zip(values).collect::<Vec<_>>()));
        Self { title, across, series: series.map(points).collect() }
    }
}

pub fn plots(title: &'static str, plots: &[Plot]) -> String {
    page(title, include_str!("plots.js"), &serde_json::json!({ "title": title, "plots": plots }))
}

fn page(title: &'static str, script: &str, data: &impl Serialize) -> String {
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
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title} · dendra</title>
<style>{STYLE}</style>
<body>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
"#
    )
}
