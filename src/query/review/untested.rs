//! `untested`: a changed method with branches that no test reaches.

use itertools::Itertools;

use super::finding::{Finding, Kind};
use crate::error::Result;
use crate::facts::FilePath;
use crate::query::comparison::Comparison;
use crate::query::impact;
use crate::tables::{FileRow, MethodRow};

const COLUMNS: &[&str] =
    &["method_id", "repo", "path", "type_name", "signature", "start_line", "end_line", "complexity"];

/// Those with the most branches first.
pub fn of_change(comparison: &Comparison) -> Result<Vec<Finding>> {
    let snapshot = comparison.snapshot();
    let mut methods = Vec::new();
    for change in comparison.diff.changes.iter().filter(|change| change.edited) {
        let Some(new) = change.new.as_ref().filter(|new| !is_tooling(&new.path)) else { continue };
        let shard = snapshot.manifest.shard_of(&FilePath::new(&comparison.repo, &new.path));
        let files = snapshot.rows::<FileRow>(shard, &["path", "is_test", "is_generated"])?;
        if files.iter().any(|file| file.path == new.path && !file.is_test && !file.is_generated) {
            let rows = snapshot.rows::<MethodRow>(shard, COLUMNS)?;
            methods.extend(rows.iter().find(|row| row.method_id == new.method_id && row.complexity > 1).cloned());
        }
    }
    let unreached = impact::unreached(comparison, methods)?.into_iter().sorted_by_key(|method| -method.complexity);
    let describe = |method: MethodRow| {
        let branches = method.complexity - 1;
        let plural = if branches == 1 { "" } else { "es" };
        let message = format!("No test reaches this method, which changed and has {branches} branch{plural}");
        Finding::on_method(Kind::Untested, &method, method.start_line, message, ())
    };
    Ok(unreached.map(describe).collect())
}

/// Nobody expects tests of benchmarks, or of the build's own code. A package of such a name does not count.
fn is_tooling(path: &str) -> bool {
    let Some((module, rest)) = path.split_once("src/") else { return false };
    let source_set = rest.split('/').next().unwrap_or_default();
    let is_for_tools = |folder: &str| {
        ["buildSrc", "build-logic"].contains(&folder)
            || folder.split('-').any(|word| ["jmh", "microbench", "benchmark", "benchmarks"].contains(&word))
    };
    module.split('/').chain([source_set]).any(is_for_tools)
}
