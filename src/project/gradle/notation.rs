//! Reads the arguments of a dependency declaration, in each of Gradle's notations.

use std::collections::HashMap;

use super::names::{Names, strings_in};
use super::script::{Statement, split};
use crate::facts::Text;
use crate::project::dependency::{Coordinates, Dependency};

const MAX_NESTING: usize = 8;

#[derive(Clone, Default)]
pub struct Declaration {
    /// A platform has the packaging `pom`, and local jars have a `system_path`.
    pub dependency: Dependency,
    /// The folder of the project that it names, instead of coordinates.
    pub project: Option<Text>,
    pub strength: Strength,
    pub usage: Usage,
}

/// How a version competes with others. For a platform, how the versions in it do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// The highest wins.
    #[default]
    Minimum,
    /// From Spring's dependency management, which overrides all but the project's own declarations.
    Managed,
    /// The project's own declaration, where there is such management.
    Direct,
    Forced,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Usage {
    Api,
    #[default]
    Implementation,
    CompileOnly,
    TestFixturesApi,
    Test,
    /// Of a source set or a variant that dendra does not tell from the main one.
    Other,
}

impl Usage {
    /// `None` for a configuration that no code is compiled against.
    pub fn of(configuration: &str) -> Option<Self> {
        let kinds = pattern!(r"^(\w*?)(?i:(api|implementation|compile|compileOnly|compileOnlyApi|optional|provided))$");
        let (_, [source_set, kind]) = kinds.captures(configuration)?.extract();
        Some(match (source_set, kind) {
            ("", "api" | "compile" | "compileOnlyApi") => Self::Api,
            ("", "implementation") => Self::Implementation,
            ("" | "provided", _) => Self::CompileOnly,
            ("testFixtures", "Api") => Self::TestFixturesApi,
            _ if source_set.to_lowercase().contains("test") || source_set == "jmh" => Self::Test,
            _ => Self::Other,
        })
    }
}

/// The script that is being read.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub names: &'c Names,
    pub folder: &'c str,
}

impl Context<'_> {
    pub fn value(&self, expression: &str) -> Text {
        self.names.value(self.folder, expression)
    }

    /// `body` is the block after the arguments.
    pub fn declarations(&self, arguments: &str, body: &[Statement]) -> Vec<Declaration> {
        let mut declarations = self.arguments(arguments, 0);
        for declaration in &mut declarations {
            self.configure(declaration, body);
        }
        declarations
    }

    fn arguments(&self, text: &str, depth: usize) -> Vec<Declaration> {
        if depth > MAX_NESTING {
            return Vec::new();
        }
        let named = self.named(text);
        if let (Some(group), Some(name)) = (named.get("group"), named.get("name")) {
            let [version, classifier] = ["version", "classifier"].map(|key| named.get(key).map_or("", Text::as_str));
            return vec![library(&format!("{group}:{name}:{version}:{classifier}"))];
        }
        let parts = split(text, ',');
        // Kotlin also takes the group, the name and the version in turn.
        if parts.len() > 1 && parts[0].starts_with('"') && !self.value(parts[0]).contains([':', '$']) {
            let values: Vec<_> = parts.iter().take(3).map(|part| self.value(part)).collect();
            return vec![library(&values.join(":"))];
        }
        parts.iter().flat_map(|part| self.argument(part, depth)).collect()
    }

    fn argument(&self, text: &str, depth: usize) -> Vec<Declaration> {
        if let Some(path) = text.strip_prefix("projects.") {
            return vec![self.project(&path.replace('.', ":"), false)];
        }
        let call = pattern!(r"^(?:[\w.]*?(\w+)\s*)?[(\[](.*)[)\]]").captures(text);
        let function = call.as_ref().map(|call| call.get(1).map_or("", |name| name.as_str()));
        let inside = call.as_ref().map_or("", |call| &call[2]);
        let inner = || self.arguments(inside, depth + 1);
        match function {
            Some("" | "listOf" | "create") => inner(),
            Some("platform") => platforms(inner(), Strength::Minimum),
            Some("enforcedPlatform") => platforms(inner(), Strength::Forced),
            Some("testFixtures") => {
                let mut fixtures = inner();
                for declaration in &mut fixtures {
                    declaration.dependency.classifier = "test-fixtures".into();
                }
                [fixtures, inner()].concat()
            }
            Some("project") => {
                let path = strings_in(inside).find(|text| text.starts_with(':')).or(strings_in(inside).next());
                let is_on_tests = text.contains(".test.") || text.contains("configuration");
                path.map(|path| self.project(path, is_on_tests)).into_iter().collect()
            }
            Some(function @ ("files" | "fileTree")) => self.local_jars(inside, function == "fileTree"),
            _ => {
                let notation = self.value(text);
                if notation.contains(':') {
                    return vec![library(&notation)];
                }
                self.names.libraries(self.folder, text).iter().map(|notation| library(notation)).collect()
            }
        }
    }

    fn project(&self, path: &str, is_on_tests: bool) -> Declaration {
        let classifier = if is_on_tests { "tests" } else { "" };
        Declaration {
            dependency: Dependency { classifier: classifier.into(), ..Dependency::default() },
            project: Some(self.names.project_folder(self.folder, path)),
            ..Declaration::default()
        }
    }

    fn local_jars(&self, arguments: &str, is_folder: bool) -> Vec<Declaration> {
        let mut declarations = Vec::new();
        for path in strings_in(arguments) {
            let path = pattern!(r"^\$\{?(project\.)?projectDir\}?/").replace(path, "");
            let system_path = if !is_folder && path.ends_with(".jar") {
                path.into()
            } else if is_folder && !path.contains('*') && !["dir", "include"].contains(&&*path) {
                format!("{path}/*").into()
            } else {
                continue;
            };
            let dependency = Dependency { system_path, ..Dependency::default() };
            declarations.push(Declaration { dependency, ..Declaration::default() });
        }
        declarations
    }

    fn configure(&self, declaration: &mut Declaration, body: &[Statement]) {
        for statement in body {
            let (function, arguments) = split_call(&statement.text);
            let argument = || self.value(without_parentheses(arguments.trim_start_matches(['=', ' '])));
            match function {
                "exclude" => declaration.dependency.exclusions.extend(self.exclusion(arguments)),
                "transitive" | "isTransitive" if arguments.contains("false") => {
                    declaration.dependency.exclusions.push(("*".into(), "*".into()));
                }
                "force" | "isForce" if arguments.contains("true") => declaration.strength = Strength::Forced,
                "strictly" => {
                    declaration.dependency.version = argument();
                    declaration.strength = Strength::Forced;
                }
                "require" | "prefer" => declaration.dependency.version = argument(),
                "classifier" => declaration.dependency.classifier = argument(),
                _ => self.configure(declaration, &statement.body),
            }
        }
    }

    pub fn exclusion(&self, arguments: &str) -> Option<Coordinates> {
        let named = self.named(without_parentheses(arguments));
        let [group, module] = ["group", "module"].map(|key| named.get(key).cloned());
        let or_any = |name: Option<Text>| name.unwrap_or("*".into());
        (group.is_some() || module.is_some()).then(|| (or_any(group), or_any(module)))
    }

    fn named<'t>(&self, arguments: &'t str) -> HashMap<&'t str, Text> {
        let argument = pattern!(r"^(group|name|version|classifier|module)\s*[:=]\s*(.+)");
        let found = split(arguments, ',').into_iter().filter_map(|part| argument.captures(part));
        found.map(|found| found.extract()).map(|(_, [key, value])| (key, self.value(value))).collect()
    }
}

/// From `group:artifact:version:classifier@extension`.
fn library(notation: &str) -> Declaration {
    let (notation, extension) = notation.split_once('@').unwrap_or((notation, ""));
    let mut parts = notation.split(':').map(Text::new);
    let [group, artifact, mut version, classifier] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let mut strength = Strength::Minimum;
    if let Some((strict, preferred)) = version.split_once("!!") {
        version = if preferred.is_empty() { strict } else { preferred }.into();
        strength = Strength::Forced;
    }
    let mut dependency = Dependency { group, artifact, version, classifier, ..Dependency::default() };
    // With an extension, it means that one file.
    if !extension.is_empty() {
        dependency.packaging = extension.into();
        dependency.exclusions.push(("*".into(), "*".into()));
    }
    Declaration { dependency, strength, ..Declaration::default() }
}

pub fn platforms(mut declarations: Vec<Declaration>, strength: Strength) -> Vec<Declaration> {
    for declaration in &mut declarations {
        declaration.dependency.packaging = "pom".into();
        declaration.strength = strength;
    }
    declarations
}

/// The name that a statement starts with, which Kotlin may quote, and the rest.
pub fn split_call(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches(['"', '\'']);
    let end = text.find(|next: char| !next.is_alphanumeric() && next != '_' && next != '.').unwrap_or(text.len());
    (&text[..end], text[end..].strip_prefix(['"', '\'']).unwrap_or(&text[end..]).trim())
}

pub fn without_parentheses(text: &str) -> &str {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text).trim()
}
