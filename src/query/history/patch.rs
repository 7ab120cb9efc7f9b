//! The difference between two versions of a method, as text.

use itertools::Itertools;
use similar::{Algorithm, ChangeTag};

const CONTEXT_LINES: usize = 3;

/// The hunks of a unified diff, with the lines numbered as in the files. Each text comes with the line that it starts on.
pub fn between(old: &str, old_start: u32, new: &str, new_start: u32) -> String {
    let [old, new] = [old, new].map(without_margin);
    let steps = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    let mut patch = String::new();
    for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let old_lines: usize = hunk.iter().map(|step| step.old_range().len()).sum();
        let new_lines: usize = hunk.iter().map(|step| step.new_range().len()).sum();
        let old_first = old_start as usize + hunk[0].old_range().start;
        let new_first = new_start as usize + hunk[0].new_range().start;
        patch += &format!("@@ -{old_first},{old_lines} +{new_first},{new_lines} @@\n");
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let mark = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            patch += &format!("{mark}{}\n", change.value());
        }
    }
    patch
}

/// A declaration's text starts at its first token, so its other lines lose the indentation of its last.
fn without_margin(source: &str) -> Vec<&str> {
    let last = source.lines().last().unwrap_or_default();
    let margin = &last[..last.len() - last.trim_start().len()];
    source.lines().map(|line| line.strip_prefix(margin).unwrap_or(line).trim_end()).collect_vec()
}
