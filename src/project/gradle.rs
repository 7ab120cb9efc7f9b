//! Reads the dependencies that Gradle scripts declare in the usual forms.
//!
//! A script is a program, so this cannot be complete. What it misses shows up as missing types, which
//! `--classpath` supplies.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::dependency::Dependency;
use super::maven::Pom;
use super::{folder_of, folders_upwards};

/// The group of a dependency on another project of the build, whose artifact is that project's folder.
pub const PROJECT_GROUP: &str = ":";

macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}

/// One repository's projects by folder, each as the POM that would say the same.
pub fn projects(files: &BTreeMap<&str, &str>) -> BTreeMap<String, Pom> {
    let build = Build::read(files);
    let mut projects = BTreeMap::<String, Pom>::new();
    let mut shared = Vec::new();
    for (path, text) in files.iter().filter(|(path, _)| is_script(path) && !path.contains("settings.gradle")) {
        let folder = folder_of(path);
        // Plugins and applied scripts configure projects that they do not name.
        let is_plugin = folder.contains("src/main/") || folder.ends_with("gradle/");
        if !is_plugin {
            projects.entry(folder.into()).or_default();
        }
        for (target, dependency) in build.declarations(folder, text) {
            match target {
                Target::Own if is_plugin => shared.push((build.root_of(folder).to_owned(), dependency)),
                Target::Own => add(projects.entry(folder.into()).or_default(), dependency),
                Target::Project(folder) => add(projects.entry(folder).or_default(), dependency),
                Target::AllBelow => shared.push((folder.to_owned(), dependency)),
            }
        }
    }
    for (folder, pom) in &mut projects {
        for (_, dependency) in shared.iter().filter(|(above, _)| folder.starts_with(above)) {
            add(pom, dependency.clone());
        }
    }
    // A platform project states versions for the others.
    let constraints: Vec<_> = projects.values().flat_map(|pom| pom.managed.iter().cloned()).collect();
    for pom in projects.values_mut() {
        pom.managed.extend(constraints.iter().cloned());
    }
    projects
}

fn add(pom: &mut Pom, dependency: Dependency) {
    let is_managed = dependency.scope == "import" || dependency.packaging == "constraint";
    if is_managed { &mut pom.managed } else { &mut pom.dependencies }.push(dependency);
}

fn is_script(path: &str) -> bool {
    path.ends_with(".gradle") || path.ends_with(".gradle.kts")
}

#[derive(Clone)]
enum Target {
    Own,
    Project(String),
    AllBelow,
}

/// What any script of the repository may refer to.
#[derive(Default)]
struct Build {
    /// The folders that hold a settings script.
    roots: Vec<String>,
    script_folders: Vec<String>,
    variables: HashMap<String, String>,
    /// Catalogue entries, bundles and variables that hold coordinates, by [`alias`].
    libraries: HashMap<String, Vec<String>>,
}

impl Build {
    fn read(files: &BTreeMap<&str, &str>) -> Self {
        let mut build = Self::default();
        for (path, text) in files {
            if path.ends_with(".toml") {
                build.read_catalogue(&text.parse().unwrap_or_default());
                continue;
            }
            let assignment = if is_script(path) {
                build.script_folders.push(folder_of(path).into());
                pattern!(r#"(\w+)["']?\s*[:=,]\s*["']([^"'\s]+)["']"#)
            } else {
                pattern!(r"(?m)^\s*([\w.]+)\s*=\s*(\S+)")
            };
            build.roots.extend(path.contains("settings.gradle").then(|| folder_of(path).into()));
            for (_, [name, value]) in assignment.captures_iter(text).map(|found| found.extract()) {
                if value.contains(':') {
                    build.libraries.entry(alias(name)).or_insert_with(|| vec![value.into()]);
                } else {
                    build.variables.entry(name.into()).or_insert_with(|| value.into());
                }
            }
        }
        build
    }

    fn read_catalogue(&mut self, catalogue: &toml::Table) {
        let section = |name| catalogue.get(name).and_then(toml::Value::as_table).into_iter().flatten();
        for (name, library) in section("libraries") {
            let field = |key| library.get(key).and_then(toml::Value::as_str);
            let referenced = || catalogue.get("versions")?.get(library.get("version")?.get("ref")?.as_str()?)?.as_str();
            let module =
                field("module").map(String::from).or_else(|| Some(format!("{}:{}", field("group")?, field("name")?)));
            let from_table =
                module.map(|module| format!("{module}:{}", field("version").or_else(referenced).unwrap_or_default()));
            self.libraries.insert(alias(name), library.as_str().map(String::from).or(from_table).into_iter().collect());
        }
        for (name, members) in section("bundles") {
            let members = members
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|member| self.libraries.get(&alias(member.as_str()?)));
            self.libraries.insert(alias(&format!("bundles.{name}")), members.flatten().cloned().collect());
        }
    }

    fn declarations(&self, folder: &str, script: &str) -> Vec<(Target, Dependency)> {
        let mut found = Vec::new();
        let mut blocks = Vec::<&str>::new();
        for piece in
            pattern!(r"(?:\$\{[^}\n]*\}|[^{};\n])*[{};\n]?").find_iter(script).map(|piece| piece.as_str().trim())
        {
            let inside = |name| blocks.iter().any(|block| block.starts_with(name));
            if inside("dependencies") && !inside("buildscript") {
                let target = blocks.iter().rev().find_map(|block| self.target(folder, block)).unwrap_or(Target::Own);
                let packaging = if inside("constraints") { "constraint" } else { "" };
                let declared = self.dependencies(folder, piece).into_iter();
                found.extend(declared.map(|it| (target.clone(), Dependency { packaging: packaging.into(), ..it })));
            }
            if piece.ends_with('{') {
                blocks.push(piece);
            } else if piece.ends_with('}') && piece.matches('}').count() > piece.matches("${").count() {
                blocks.pop();
            }
        }
        found
    }

    fn target(&self, folder: &str, block: &str) -> Option<Target> {
        if ["subprojects", "allprojects", "configure"].iter().any(|name| block.starts_with(name)) {
            return Some(Target::AllBelow);
        }
        let path = pattern!(r#"^project\(\s*["']([^"']+)"#).captures(block)?;
        Some(Target::Project(self.project_folder(folder, &path[1])))
    }

    fn dependencies(&self, folder: &str, line: &str) -> Vec<Dependency> {
        let configuration =
            pattern!(r"^(\w*?)(?i:(api|implementation|compile|compileOnly|compileOnlyApi|optional|provided))\b(.*)");
        let Some((_, [source_set, kind, rest])) = configuration.captures(line).map(|found| found.extract()) else {
            return Vec::new();
        };
        let scope = match kind {
            _ if rest.contains("latform(") => "import",
            _ if source_set.to_lowercase().contains("test") => "test",
            "compileOnly" | "optional" | "provided" => "provided",
            _ => "compile",
        };
        let base = Dependency { scope: scope.into(), ..Dependency::default() };

        let project = pattern!(r#"project\(\s*(?:path\s*[:=]\s*)?["']([^"']+)|\bprojects\.([\w.]+)"#).captures(rest);
        if let Some(path) = project.and_then(|found| found.get(1).or(found.get(2))) {
            let is_on_tests = ["testFixtures", ".test.", "configuration"].iter().any(|sign| rest.contains(sign));
            let artifact = self.project_folder(folder, path.as_str());
            let classifier = if is_on_tests { "tests" } else { "" };
            return vec![Dependency { group: PROJECT_GROUP.into(), artifact, classifier: classifier.into(), ..base }];
        }
        let mut notations: Vec<String> =
            pattern!(r#"["']([\w.$-]+:[^"']+)["']"#).captures_iter(rest).map(|it| it[1].into()).collect();
        let named: Vec<_> = pattern!(r#"(?:group|name|version)\s*[:=]\s*["']([^"']+)"#)
            .captures_iter(rest)
            .map(|it| it[1].to_owned())
            .collect();
        notations.extend((named.len() > 1).then(|| named.join(":")));
        let aliases = pattern!(r"\b\w+\.([\w.]+)").captures_iter(rest).filter(|_| !rest.contains(['"', '\'']));
        notations.extend(
            aliases.filter_map(|it| self.libraries.get(&alias(it[1].trim_end_matches(".get")))).flatten().cloned(),
        );

        let dependency = |notation: &String| {
            let notation = self.interpolate(notation.split('@').next().unwrap_or_default());
            let mut parts = notation.split(':').map(String::from);
            let [group, artifact, version, classifier] = std::array::from_fn(|_| parts.next().unwrap_or_default());
            Dependency { group, artifact, version, classifier, ..base.clone() }
        };
        notations.iter().map(dependency).collect()
    }

    fn interpolate(&self, text: &str) -> String {
        let value = |found: &Captures| {
            let name = &found[1];
            let known = self.variables.get(name).or(self.variables.get(crate::facts::last_segment(name)));
            known.map_or("$", String::as_str).to_owned()
        };
        pattern!(r"\$\{?([\w.]+)\}?").replace_all(text, value).into()
    }

    fn root_of<'f>(&self, folder: &'f str) -> &'f str {
        folders_upwards(folder).find(|above| self.roots.iter().any(|root| root == above)).unwrap_or_default()
    }

    /// `:a:b` is in `a/b`, unless settings moved it: then it is the script folder of that name.
    fn project_folder(&self, from: &str, path: &str) -> String {
        let usual = format!("{}{}/", self.root_of(from), path.trim_start_matches(':').replace(':', "/"));
        let name = alias(path.rsplit([':', '.']).next().unwrap_or(path));
        let moved = || {
            self.script_folders.iter().find(|folder| folder.rsplit('/').nth(1).is_some_and(|last| alias(last) == name))
        };
        if self.script_folders.contains(&usual) { usual } else { moved().cloned().unwrap_or(usual) }
    }
}

/// Gradle reads `commons-io`, `commons.io` and `commonsIo` as one name.
fn alias(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
