//! What the names in one repository's scripts stand for: variables, libraries and projects.

use std::collections::{BTreeSet, HashMap};

use regex_lite::Captures;

use super::script::{self, Statement};
use super::{is_plugin, is_settings};
use crate::facts::{Text, folder_of, folders_upwards, last_segment};
use crate::project::join_path;

/// Variables may be cyclic.
const MAX_INTERPOLATION_ROUNDS: usize = 4;
const MAX_VALUE_BYTES: usize = 512;
/// Stands for what only a running build could compute.
const UNKNOWN: &str = "$";

#[derive(Default)]
pub struct Names {
    /// The folders that hold a settings script.
    pub roots: BTreeSet<Text>,
    pub project_folders: BTreeSet<Text>,
    /// In each outermost build, the first of those with each [`alias`] for its last part.
    folders_by_name: HashMap<(Text, Text), Text>,
    /// The projects that settings move, by their usual folders.
    moved: HashMap<Text, Text>,
    variables: Scoped<Text>,
    /// Catalogue entries, bundles and variables that hold coordinates.
    libraries: Scoped<Vec<Text>>,
}

/// By [`alias`]. The definition nearest above a folder counts, and else the first anywhere, as in an applied script.
#[derive(Default)]
struct Scoped<T> {
    by_folder: HashMap<(Text, Text), T>,
    first_folder: HashMap<Text, Text>,
}

impl<T> Scoped<T> {
    fn define(&mut self, folder: &str, name: &str, value: T) {
        self.first_folder.entry(alias(name)).or_insert_with(|| folder.into());
        self.by_folder.entry((folder.into(), alias(name))).or_insert(value);
    }

    fn get(&self, folder: &str, name: &str) -> Option<&T> {
        let name = alias(name);
        let first = self.first_folder.get(&name)?;
        let mut folders = folders_upwards(folder).chain([first.as_str()]);
        folders.find_map(|folder| self.by_folder.get(&(folder.into(), name.clone())))
    }

    /// `rootProject.ext.libs.guava` may be defined under any of its endings.
    fn get_by_ending(&self, folder: &str, path: &str) -> Option<&T> {
        let endings = path.match_indices('.').map(|(at, _)| &path[at + 1..]);
        [path].into_iter().chain(endings).find_map(|ending| self.get(folder, ending))
    }
}

impl Names {
    pub fn define(&mut self, folder: &str, name: &str, value: &str) {
        if value.contains(':') {
            self.define_libraries(folder, name, vec![value.into()]);
        } else if value.len() <= MAX_VALUE_BYTES {
            self.variables.define(folder, name, value.into());
        }
    }

    pub fn define_libraries(&mut self, folder: &str, name: &str, notations: Vec<Text>) {
        self.libraries.define(folder, name, notations);
    }

    pub fn read_properties(&mut self, folder: &str, text: &str) {
        for found in pattern!(r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(\S+)").captures_iter(text) {
            self.define(folder, &found[1], &found[2]);
        }
    }

    pub fn read_script(&mut self, folder: &str, statements: &[Statement]) {
        let assignment = pattern!(
            r#"(\w+)(?:["']?[\])]?\s*(?::\s*String\s*)?[:=,]|\s+by\s+extra\s*\()\s*(?:"([^"\s]+)"|'([^'\s]+)')"#
        );
        let list = pattern!(r#"(\w+)["']?\s*[:=]\s*(?:\[|listOf\()((?:\s*["'][^"'\s]+:[^"'\s]+["']\s*,?)+)\s*[\])]"#);
        for Statement { text, body } in statements {
            // There, `version: '1'` is an argument.
            if text == "dependencies" {
                let is_variable = |it: &&Statement| ["def ", "val "].iter().any(|word| it.text.starts_with(word));
                for variable in body.iter().filter(is_variable) {
                    self.read_script(folder, std::slice::from_ref(variable));
                }
                continue;
            }
            if text.contains(['"', '\'']) {
                self.read_catalogue_call(folder, text);
                for (_, [name, value]) in assignment.captures_iter(text).map(|found| found.extract()) {
                    self.define(folder, name, value);
                }
                for found in list.captures_iter(text) {
                    self.define_libraries(folder, &found[1], strings_in(&found[2]).map(Text::new).collect());
                }
            }
            self.read_script(folder, body);
        }
    }

    /// A catalogue in a settings script has `library("name", "group", "artifact").versionRef("v")`.
    fn read_catalogue_call(&mut self, folder: &str, text: &str) {
        if !text.starts_with("library") {
            return;
        }
        let version = match pattern!(r"\.\s*version(Ref)?\s*\(([^)]*)\)").captures(text) {
            Some(found) if found.get(1).is_some() => format!("${{{}}}", found[2].trim().trim_matches(['"', '\''])),
            Some(found) => self.value(folder, found[2].trim()).into(),
            None => String::new(),
        };
        match strings_in(text).collect::<Vec<_>>()[..] {
            [name, notation] => self.define(folder, name, notation),
            [name, group, artifact, ..] => self.define(folder, name, &format!("{group}:{artifact}:{version}")),
            _ => {}
        }
    }

    /// The notations that a reference such as `libs.guava` stands for.
    pub fn libraries(&self, folder: &str, reference: &str) -> Vec<Text> {
        let notations = self.libraries.get_by_ending(folder, &path_of(reference)).into_iter().flatten();
        notations.map(|notation| self.interpolate(folder, notation)).collect()
    }

    /// The text of strings and variables that are joined with `+`.
    pub fn value(&self, folder: &str, expression: &str) -> Text {
        let mut value = Text::default();
        for term in script::split(expression, '+') {
            match term.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\''])) {
                Some(literal) => value.push_str(literal),
                None => value.push_str(self.variable(folder, term)),
            }
        }
        self.interpolate(folder, &value)
    }

    fn variable(&self, folder: &str, reference: &str) -> &str {
        self.variables.get_by_ending(folder, &path_of(reference)).map_or(UNKNOWN, Text::as_str)
    }

    fn interpolate(&self, folder: &str, written: &str) -> Text {
        let mut text = Text::new(written);
        for _ in 0..MAX_INTERPOLATION_ROUNDS {
            if !text.contains('$') || text.len() > MAX_VALUE_BYTES {
                break;
            }
            let value = |found: &Captures| self.variable(folder, found.extract::<1>().1[0]).to_owned();
            text = pattern!(r"\$(?:\{([^}]*)\}|([A-Za-z_][\w.]*))").replace_all(&text, value).into();
        }
        text
    }

    /// Notes the folders of the settings scripts and of the projects' scripts.
    pub fn add_scripts<'p>(&mut self, paths: impl Iterator<Item = &'p str> + Clone) {
        for settings in paths.clone().filter(|path| is_settings(path)) {
            self.roots.insert(folder_of(settings).into());
        }
        for folder in paths.filter(|path| !is_settings(path) && !is_plugin(path)).map(folder_of) {
            self.project_folders.insert(folder.into());
            let name = alias(folder.rsplit('/').nth(1).unwrap_or_default());
            self.folders_by_name.entry((self.outermost_root(folder).into(), name)).or_insert(folder.into());
        }
    }

    /// Notes the projects that settings move, and returns the folder and the path of each that they include.
    pub fn read_settings(&mut self, root: &str, statements: &[Statement]) -> Vec<(Text, Text)> {
        let moving = pattern!(r#"^project\s*\(\s*["']([^"']+)["']\s*\)\.projectDir\s*=.*["']([^"']+)["']"#);
        for found in statements.iter().filter_map(|statement| moving.captures(&statement.text)) {
            let relative = pattern!(r"^\$\{?(rootDir|settingsDir)\}?/").replace(&found[2], "");
            if let Some(folder) = join_path(root, &relative).filter(|it| !it.is_empty() && !it.contains('$')) {
                self.moved.insert(self.usual_folder(root, &found[1]), format!("{folder}/").into());
            }
        }
        let includes = statements.iter().filter(|statement| pattern!(r"^include\b").is_match(&statement.text));
        let paths = includes.flat_map(|statement| strings_in(&statement.text)).filter(|path| !path.contains('$'));
        paths.map(|path| (self.project_folder(root, path), path.into())).collect()
    }

    /// `:a:b` is in `a/b`, unless settings moved it. If they do so by a rule, it is the script folder of that name.
    pub fn project_folder(&self, from: &str, path: &str) -> Text {
        let usual = self.usual_folder(from, path);
        if let Some(moved) = self.moved.get(&usual) {
            return moved.clone();
        }
        if self.project_folders.contains(&usual) {
            return usual;
        }
        let name = last_segment(path.rsplit(':').next().unwrap_or(path));
        self.folders_by_name.get(&(self.outermost_root(from).into(), alias(name))).cloned().unwrap_or(usual)
    }

    fn usual_folder(&self, from: &str, path: &str) -> Text {
        let mut folder = Text::new(self.root_of(from));
        for name in path.split(':').filter(|name| !name.is_empty()) {
            folder.push_str(name);
            folder.push('/');
        }
        folder
    }

    pub fn root_of<'f>(&self, folder: &'f str) -> &'f str {
        folders_upwards(folder).find(|above| self.roots.contains(*above)).unwrap_or_default()
    }

    /// The same for a build that lies in no other. Those inside it, such as `buildSrc`, are there to serve it.
    pub fn outermost_root<'f>(&self, folder: &'f str) -> &'f str {
        folders_upwards(folder).filter(|above| self.roots.contains(*above)).last().unwrap_or_default()
    }
}

pub fn strings_in(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r#""([^"]*)"|'([^']*)'"#).captures_iter(text).map(|found| found.extract::<1>().1[0])
}

/// `versions['a']`, `libs.versions.a.get()` and `property("a")` all end with `.a`.
fn path_of(reference: &str) -> String {
    let plain = pattern!(r"\.(get|toString|asProvider)\(\)|\s+as\s+\w+").replace_all(reference, "");
    plain.replace(['[', '('], ".")
}

/// Gradle reads `commons-io`, `commons.io` and `commonsIo` as one name.
fn alias(name: &str) -> Text {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
