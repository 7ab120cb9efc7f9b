//! Checks test selection against what each test class really executed, as `bench/selection/record.py` found it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use dendra::query::{Snapshot, impact};
use dendra::store::Head;
use dendra::tables::MethodRow;
use itertools::Itertools;

const COLUMNS: &[&str] =
    &["method_id", "path", "type_name", "signature", "kind", "modifiers", "start_line", "end_line"];
const LISTED_MISSES: usize = 30;

pub fn against_recording(index: &Path, recording: &Path) {
    let snapshot = Snapshot::open(index, &Head::default()).unwrap();
    let rows = snapshot.scan(COLUMNS, |row: MethodRow| Some(row)).unwrap();
    let by_path = rows.iter().into_group_map_by(|row| row.path.as_str());
    let selected = impact::methods_of_tests(&snapshot).unwrap().into_iter();
    let selected: HashMap<_, HashSet<_>> = selected.map(|(test, ids)| (test, ids.into_iter().collect())).collect();

    let text = std::fs::read_to_string(recording).unwrap();
    let mut tests = BTreeSet::new();
    let mut executed = HashSet::new();
    let mut misses = BTreeSet::new();
    for line in text.lines() {
        let [test, path, class, name, first, last] = line.split('\t').collect_array().expect("six columns");
        tests.insert(test);
        let lines = [first, last].map(|number| number.parse().unwrap());
        for row in declarations(by_path.get(path).map_or(&[], Vec::as_slice), class, name, lines) {
            executed.insert((test, row.method_id));
            if !selected.get(test).is_some_and(|ids| ids.contains(&row.method_id)) {
                misses.insert(format!("{test} executed {}#{}", row.type_name, row.signature));
            }
        }
    }

    for miss in misses.iter().step_by(misses.len().div_ceil(LISTED_MISSES).max(1)) {
        println!("missed: {miss}");
    }
    let methods: HashSet<_> = executed.iter().map(|&(_, id)| id).collect();
    let chosen = tests.iter().filter_map(|&test| selected.get(test)).map(|ids| ids.intersection(&methods).count());
    let share = |pairs: usize| 100.0 * pairs as f64 / (tests.len() * methods.len()) as f64;
    println!("{} test classes executed {} methods, in {} pairs", tests.len(), methods.len(), executed.len());
    println!("Missed pairs: {}", misses.len());
    println!(
        "A method is executed by {:.1}% of the classes, and selects {:.1}%",
        share(executed.len()),
        share(chosen.sum())
    );
}

/// Those that an edit to this compiled method would change. `rows` are one file's, in the order that they start.
fn declarations<'r>(rows: &[&'r MethodRow], class: &str, name: &str, [first, last]: [i32; 2]) -> Vec<&'r MethodRow> {
    let holds = |row: &MethodRow, line: i32| (row.start_line..=row.end_line).contains(&line);
    let own = rows.iter().copied().filter(|row| row.type_name == class);
    let is_static = |row: &MethodRow| row.modifiers.iter().any(|modifier| modifier == "static");
    let found: Vec<&MethodRow> = match name {
        "<clinit>" => own.filter(|row| row.kind == "initializer" && is_static(row)).collect(),
        // The lines of the fields' initialisers are among a constructor's.
        "<init>" => own
            .filter(|row| row.kind != "method" && !is_static(row) && (holds(row, first) || holds(row, last)))
            .collect(),
        _ => rows.iter().copied().rfind(|row| holds(row, first)).into_iter().collect(),
    };
    // An edit to a local class is one to the member around it.
    let outermost = |row: &'r MethodRow| {
        let is_around = |other: &&MethodRow| {
            holds(other, row.start_line) && row.type_name.starts_with(&format!("{}$", other.type_name))
        };
        rows.iter().copied().find(is_around).unwrap_or(row)
    };
    found.into_iter().map(outermost).collect()
}
