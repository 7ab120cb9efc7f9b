//! Imports point down the table in `docs/architecture.md`.

use std::path::Path;

use regex_lite::Regex;

#[test]
fn no_module_imports_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let (_, table) = page.split_once("| Under `src/` |").unwrap();
    let rows = table.lines().skip(2).take_while(|line| line.starts_with('|'));
    let layers: Vec<&str> = rows.map(|row| row.split('|').nth(1).unwrap()).collect();
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&format!("`{module}`")));

    let import = Regex::new(r"\bcrate::([a-z_]+)::").unwrap();
    let mut faults = Vec::new();
    for entry in walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(root.join("src")).unwrap();
        if path.extension().is_none_or(|extension| extension != "rs") || path == "lib.rs" || path == "main.rs" {
            continue;
        }
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let own = layer_of(module).unwrap_or_else(|| panic!("{module} is not in the table"));
        for found in import.captures_iter(&std::fs::read_to_string(entry.path()).unwrap()) {
            if layer_of(&found[1]).is_none_or(|other| other < own) {
                faults.push(format!("{} imports {}", path.display(), &found[1]));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}
