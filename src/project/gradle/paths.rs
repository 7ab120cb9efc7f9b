//! The paths by which Gradle's command line names projects.

use std::collections::BTreeMap;

use super::names::Names;
use super::script::{self, Statement};
use super::{is_settings, without_ending};
use crate::facts::{Text, folder_of};
use crate::project::RepoFiles;

/// Such as `:a:b`, by folder, for the projects that settings include. `None` if they rename some by a rule.
pub fn project_paths(files: &RepoFiles) -> Option<BTreeMap<Text, Text>> {
    let mut names = Names::default();
    names.add_scripts(files.keys().copied().filter(|path| without_ending(path).is_some()));
    let mut paths = BTreeMap::new();
    for (file, text) in files.iter().filter(|(path, _)| is_settings(path)) {
        let root = folder_of(file);
        let statements = script::parse(text, file.ends_with(".kts")).statements;
        let mut renamed = BTreeMap::new();
        read_renames(&statements, &mut renamed)?;
        // A build inside another is taken to be included in it, under its folder's name.
        let inner_name = root.rsplit('/').nth(1).filter(|_| names.roots.contains(""));
        let prefix = inner_name.map(|name| format!(":{name}")).unwrap_or_default();
        paths.insert(root.into(), prefix.as_str().into());
        for (folder, written) in names.read_settings(root, &statements) {
            let mut path = Text::new(&prefix);
            let mut original = String::new();
            for name in written.split(':').filter(|name| !name.is_empty()) {
                original = format!("{original}:{name}");
                path.push(':');
                path.push_str(renamed.get(&original).map_or(name, String::as_str));
            }
            paths.insert(folder, path);
        }
    }
    Some(paths)
}

/// Each new name, by the project's original path.
fn read_renames(statements: &[Statement], renamed: &mut BTreeMap<String, String>) -> Option<()> {
    let plain = pattern!(r#"^(?:findP|p)roject\s*\(\s*["']:?([^"'$]+)["']\s*\)[?!]*\.name\s*=\s*["']([^"'$]+)["']$"#);
    for Statement { text, body } in statements {
        if let Some(found) = plain.captures(text) {
            renamed.insert(format!(":{}", &found[1]), found[2].into());
        } else if pattern!(r"\.name\s*=[^=]").is_match(text) && !text.starts_with("rootProject.name") {
            return None;
        }
        read_renames(body, renamed)?;
    }
    Some(())
}
