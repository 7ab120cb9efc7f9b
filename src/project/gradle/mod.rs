//! Reads what Gradle scripts declare in the usual forms.
//!
//! A script is a program, so this cannot be complete. What it misses shows up as missing types, which
//! `--classpath` supplies.

mod blocks;
mod catalogue;
pub mod classpath;
mod names;
mod notation;
mod paths;
mod script;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::RepoFiles;
use super::dependency::{Coordinates, Dependency};
use crate::facts::{Text, file_name, folder_of, folders_upwards};
use blocks::{Audience, Block};
use names::Names;
use notation::{Context, Declaration};
pub use paths::project_paths;
use script::Statement;

/// The Gradle projects of one repository.
#[derive(Default)]
pub struct Build {
    /// By folder, the blocks that configure each project. The nearest comes first.
    pub projects: BTreeMap<Text, Vec<Rc<Block>>>,
    /// Plugins and applied scripts, which may also configure projects that do not name them.
    plugins: Vec<Rc<Block>>,
    /// Every constraint and every published platform. A plugin may bring in any, to give a version that is left out.
    any_versions: HashMap<Coordinates, Text>,
    any_platforms: BTreeMap<(Coordinates, Text), Dependency>,
    /// The `file.encoding` of `gradle.properties`, by folder.
    default_encodings: HashMap<Text, Text>,
}

impl Build {
    pub fn read(repo: &str, files: &RepoFiles, problems: &mut Vec<String>) -> Self {
        let mut build = Self::default();
        let mut names = Names::default();
        let mut scripts = Vec::new();
        let mut report = |path, cause| {
            problems.push(format!(
                "cannot read {path} in {repo}: {cause}; some dependencies are unknown until it is corrected"
            ));
        };
        for (&path, text) in files {
            if without_ending(path).is_some() {
                let script = script::parse(text, path.ends_with(".kts"));
                scripts.push((path, script.statements));
                if let Some(cause) = script.problem {
                    report(path, cause);
                }
            } else if path.ends_with(".toml") {
                let folder = folder_of(path);
                if let Err(cause) = catalogue::read(text, folder.strip_suffix("gradle/").unwrap_or(folder), &mut names)
                {
                    report(path, cause);
                }
            }
        }
        for (path, statements) in &scripts {
            names.read_script(folder_of(path), statements);
        }
        // A script's own variables hide these.
        for (path, text) in files.iter().filter(|(path, _)| path.ends_with("gradle.properties")) {
            names.read_properties(folder_of(path), text);
            if let Some(found) = pattern!(r"(?m)^\s*org\.gradle\.jvmargs.*-Dfile\.encoding\\?=([\w-]+)").captures(text)
            {
                build.default_encodings.insert(folder_of(path).into(), found[1].into());
            }
        }
        build.list_projects(&scripts, &mut names);
        build.configure_projects(&scripts, &names);
        build
    }

    fn list_projects(&mut self, scripts: &[(&str, Vec<Statement>)], names: &mut Names) {
        for (path, _) in scripts {
            if is_settings(path) {
                names.roots.insert(folder_of(path).into());
            } else if !is_plugin(path) {
                names.add_project(folder_of(path));
                self.projects.entry(folder_of(path).into()).or_default();
            }
        }
        for (path, statements) in scripts.iter().filter(|(path, _)| is_settings(path)) {
            for (folder, _) in names.read_settings(folder_of(path), statements) {
                self.projects.entry(folder).or_default();
            }
        }
    }

    fn configure_projects(&mut self, scripts: &[(&str, Vec<Statement>)], names: &Names) {
        let mut below = HashMap::<&str, Vec<Rc<Block>>>::new();
        let mut by_name = HashMap::<&str, Rc<Block>>::new();
        for (path, statements) in scripts.iter().filter(|(path, _)| !is_settings(path)) {
            let folder = folder_of(path);
            let top = if is_plugin(path) { names.root_of(folder) } else { folder };
            for (audience, block) in blocks::read(statements, Context { names, folder }) {
                let block = Rc::new(block);
                self.note_versions(&block);
                match audience {
                    Audience::Own => {
                        by_name.insert(without_ending(&path[folder.len()..]).unwrap_or_default(), block.clone());
                        match self.projects.get_mut(folder).filter(|_| !is_plugin(path)) {
                            Some(own) => own.insert(0, block),
                            None => self.plugins.push(block),
                        }
                    }
                    Audience::Project(other) => self.projects.entry(other).or_default().push(block),
                    Audience::Subprojects => below.entry(top).or_default().push(block),
                    Audience::AllProjects => {
                        self.projects.entry(top.into()).or_default().push(block.clone());
                        below.entry(top).or_default().push(block);
                    }
                }
            }
        }
        for (folder, blocks) in &mut self.projects {
            let above = folders_upwards(folder).skip(1);
            blocks.extend(above.filter_map(|above| below.get(above)).flatten().cloned());
            add_applied(blocks, &by_name);
        }
    }

    fn note_versions(&mut self, block: &Block) {
        for (coordinates, constraints) in &block.constraints {
            self.any_versions.entry(coordinates.clone()).or_insert_with(|| constraints[0].dependency.version.clone());
        }
        for Declaration { dependency, project, .. } in &block.dependencies {
            if dependency.packaging == "pom" && project.is_none() {
                self.any_platforms.insert((dependency.coordinates(), dependency.version.clone()), dependency.clone());
            }
        }
    }

    /// Of a project's main sources, and of its tests.
    pub fn encodings(&self, folder: &str) -> [Option<Text>; 2] {
        let default = folders_upwards(folder).find_map(|above| self.default_encodings.get(above));
        [0, 1].map(|set| {
            self.projects[folder].iter().find_map(|block| block.encodings[set].as_ref()).or(default).cloned()
        })
    }
}

/// Adds the plugins and scripts that these blocks apply, and those that they apply in turn.
fn add_applied(blocks: &mut Vec<Rc<Block>>, by_name: &HashMap<&str, Rc<Block>>) {
    let mut seen: HashSet<_> = blocks.iter().map(Rc::as_ptr).collect();
    let mut next = 0;
    while let Some(block) = blocks.get(next).cloned() {
        let applied =
            block.applied.iter().filter(|name| *name != "build").filter_map(|name| by_name.get(name.as_str()));
        blocks.extend(applied.filter(|plugin| seen.insert(Rc::as_ptr(plugin))).cloned());
        next += 1;
    }
}

/// `None` if it is not a script.
fn without_ending(path: &str) -> Option<&str> {
    path.strip_suffix(".gradle").or(path.strip_suffix(".gradle.kts"))
}

fn is_settings(path: &str) -> bool {
    without_ending(file_name(path)) == Some("settings")
}

fn is_plugin(path: &str) -> bool {
    let folder = folder_of(path);
    let is_build_script = without_ending(&path[folder.len()..]) == Some("build");
    folder.contains("src/main/") || !is_build_script && folder.split('/').any(|name| name == "gradle")
}
