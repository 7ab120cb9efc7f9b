//! Works out the `lombok.config` settings that hold in a folder.

use std::collections::{BTreeMap, BTreeSet};

use super::{RepoFiles, join_path};
use crate::facts::{Text, folder_of, folders_upwards};

pub const FILE_NAME: &str = "lombok.config";
const STOP_BUBBLING: &str = "config.stopbubbling";

type Settings = BTreeMap<Text, Vec<Text>>;

enum Line<'t> {
    Import(&'t str),
    Clear(Text),
    Set(Text, &'t str),
    Add(Text, &'t str),
    Remove(Text, &'t str),
}

/// The files from the folder upwards count, until one says `config.stopBubbling`. The nearest has the last word.
pub fn settings_in(folder: &str, files: &RepoFiles) -> Settings {
    let mut visited = BTreeSet::new();
    let mut nearest_first = Vec::new();
    for above in folders_upwards(folder) {
        let start = nearest_first.len();
        add_with_imports(format!("{above}{FILE_NAME}"), files, &mut visited, &mut nearest_first);
        if nearest_first[start..].iter().any(|text| stops_bubbling(text)) {
            break;
        }
    }
    let mut settings = Settings::new();
    for text in nearest_first.iter().rev() {
        apply(text, &mut settings);
    }
    settings.remove(STOP_BUBBLING);
    settings
}

/// What is wrong with one file, if anything.
pub fn problem_in(path: &str, files: &RepoFiles) -> Option<String> {
    for (number, text) in meaningful_lines(files.get(path)?) {
        match parse_line(text) {
            None => return Some(format!("line {number} is not `key = value`; correct or remove it")),
            Some(Line::Import(import)) if imported(path, import, files).is_none() => {
                return Some(format!(
                    "line {number} imports {import}, which is not a *.config file of the repository; \
                     copy its settings in"
                ));
            }
            Some(_) => {}
        }
    }
    None
}

/// A file overrides what it imports, and a later import overrides an earlier one. Each file counts once.
fn add_with_imports<'t>(path: String, files: &RepoFiles<'t>, visited: &mut BTreeSet<String>, texts: &mut Vec<&'t str>) {
    let mut pending = vec![path];
    while let Some(path) = pending.pop() {
        let Some(&text) = files.get(path.as_str()) else { continue };
        if !visited.insert(path.clone()) {
            continue;
        }
        texts.push(text);
        for line in lines(text) {
            if let Line::Import(import) = line {
                pending.extend(imported(&path, import, files));
            }
        }
    }
}

fn imported(from: &str, import: &str, files: &RepoFiles) -> Option<String> {
    join_path(folder_of(from), import).filter(|path| files.contains_key(path.as_str()))
}

fn stops_bubbling(text: &str) -> bool {
    let mut own = Settings::new();
    apply(text, &mut own);
    own.get(STOP_BUBBLING).is_some_and(|values| values[0].eq_ignore_ascii_case("true"))
}

fn apply(text: &str, settings: &mut Settings) {
    for line in lines(text) {
        match line {
            Line::Import(_) => {}
            Line::Clear(key) => {
                settings.remove(&key);
            }
            Line::Set(key, value) => {
                settings.insert(key, vec![value.into()]);
            }
            Line::Add(key, value) => {
                let values = settings.entry(key).or_default();
                values.retain(|known| known != value);
                values.push(value.into());
            }
            Line::Remove(key, value) => {
                settings.entry(key).or_default().retain(|known| known != value);
                settings.retain(|_, values| !values.is_empty());
            }
        }
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    meaningful_lines(text).filter_map(|(_, line)| parse_line(line))
}

/// With their numbers. Only a whole line can be a comment.
fn meaningful_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn parse_line(line: &str) -> Option<Line<'_>> {
    let as_key = |name: &str| Text::from(name.trim().to_lowercase());
    match line.split_once(char::is_whitespace) {
        Some(("import", path)) => return Some(Line::Import(path.trim())),
        Some(("clear", name)) => return Some(Line::Clear(as_key(name))),
        _ => {}
    }
    let (name, value) = line.split_once('=')?;
    let value = value.trim();
    if let Some(name) = name.strip_suffix('+') {
        return Some(Line::Add(as_key(name), value));
    }
    if let Some(name) = name.strip_suffix('-') {
        return Some(Line::Remove(as_key(name), value));
    }
    Some(Line::Set(as_key(name), value))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn settings_bubble_up_and_the_nearest_file_wins() {
        let files = RepoFiles::from([
            ("lombok.config", "# top\r\nlombok.Accessors.Fluent = true\r\nprefix += m\r\nprefix += f\r\nlog=LOG"),
            ("a/lombok.config", "prefix -= m\nprefix+=_\nclear lombok.accessors.fluent"),
            ("a/b/lombok.config", "import ../../shared/one.config\nimport ../../shared/two.config\nown = b"),
            ("shared/one.config", "import two.config\nlog = one\nown = one\nfirst = one"),
            ("shared/two.config", "import one.config\nlog = two"),
            ("alone/lombok.config", "config.stopBubbling = true\nprefix += x\nnonsense"),
        ]);
        for (folder, expected) in [
            ("other/", "log=LOG lombok.accessors.fluent=true prefix=m,f"),
            ("a/src/", "log=LOG prefix=f,_"),
            ("a/b/", "first=one log=two own=b prefix=f,_"),
            ("alone/", "prefix=x"),
        ] {
            let settings = settings_in(folder, &files);
            let shown = settings.iter().map(|(key, values)| format!("{key}={}", values.join(","))).join(" ");
            assert_eq!(shown, expected, "{folder}");
        }
        assert_eq!(problem_in("a/b/lombok.config", &files), None);
        assert!(problem_in("alone/lombok.config", &files).unwrap().starts_with("line 3 "));
    }
}
