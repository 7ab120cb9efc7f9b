//! Two diffs beside each other.

use itertools::Itertools;
use similar::Algorithm;

/// In characters. A longer line goes on in the next row.
const MAX_WIDTH: usize = 72;

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    /// The first character of the line that it is part of.
    pub mark: Option<char>,
}

/// Equal lines stand in one row. The left cells all have one width.
pub fn side_by_side(left: &str, right: &str) -> Vec<[Cell; 2]> {
    let [left, right] = [left, right].map(|text| text.lines().collect_vec());
    let [left_keys, right_keys] =
        [&left, &right].map(|lines| lines.iter().map(|line| line.replace([' ', '\t'], "")).collect_vec());
    let mut rows = Vec::new();
    for step in similar::capture_diff_slices(Algorithm::Myers, &left_keys, &right_keys) {
        for lines in left[step.old_range()].iter().copied().zip_longest(right[step.new_range()].iter().copied()) {
            let (left, right) = lines.or_default();
            rows.extend(
                wrap(left).into_iter().zip_longest(wrap(right)).map(|cells| <[Cell; 2]>::from(cells.or_default())),
            );
        }
    }
    let width = rows.iter().map(|[left, _]| left.text.chars().count()).max().unwrap_or_default();
    for [left, _] in &mut rows {
        left.text = format!("{:width$}", left.text);
    }
    rows
}

fn wrap(line: &str) -> Vec<Cell> {
    let mark = line.chars().next();
    let line = line.replace('\t', "    ");
    let mut rest = line.as_str();
    let mut cells = Vec::new();
    loop {
        let lead = if cells.is_empty() { "" } else { "  … " };
        let Some((end, _)) = rest.char_indices().nth(MAX_WIDTH - lead.chars().count()) else {
            cells.push(Cell { text: format!("{lead}{rest}"), mark });
            return cells;
        };
        // At a space, if that leaves the row at least half full.
        let cut = rest[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
        cells.push(Cell { text: format!("{lead}{}", &rest[..cut]), mark });
        rest = rest[cut..].trim_start();
    }
}
