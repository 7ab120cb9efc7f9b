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
mod plugins;
mod script;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::RepoFiles;
use super::dependency::{Coordinates, Dependency};
use crate::facts::{Text, file_name, folder_of, folders_upwards};
use blocks::{Audience, Block};
use names::Names;
use notation::{Context, Declaration};
pub use paths::project_paths;
use plugins::Plugins;
use script::Statement;

/// The Gradle projects of one repository.
#[derive(Default)]
pub struct Build {
    /// By folder, the blocks that configure each project. The nearest comes first.
    pub projects: BTreeMap<Text, Vec<Rc<Block>>>,
    plugins: Plugins,
    names: Names,
    any: AnyVersions,
    /// The `file.encoding` of `gradle.properties`, by folder.
    default_encodings: HashMap<Text, Text>,
}

/// Every constraint and every published platform. A plugin may bring in any, to give a version that is left out.
#[derive(Default)]
struct AnyVersions {
    constraints: HashMap<Coordinates, Text>,
    platforms: BTreeMap<(Coordinates, Text), Dependency>,
}

impl AnyVersions {
    fn note(&mut self, block: &Block) {
        for (coordinates, constraints) in &block.constraints {
            self.constraints.entry(coordinates.clone()).or_insert_with(|| constraints[0].dependency.version.clone());
        }
        for Declaration { dependency, project, .. } in &block.dependencies {
            if dependency.packaging == "pom" && project.is_none() {
                self.platforms.insert((dependency.coordinates(), dependency.version.clone()), dependency.clone());
            }
        }
    }
}

impl Build {
    pub fn read(repo: &str, files: &RepoFiles, problems: &mut Vec<String>) -> Self {
        let mut build = Self::default();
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
                if let Err(cause) =
                    catalogue::read(text, folder.strip_suffix("gradle/").unwrap_or(folder), &mut build.names)
                {
                    report(path, cause);
                }
            }
        }
        for (path, statements) in &scripts {
            build.names.read_script(folder_of(path), statements);
        }
        // A script's own variables hide these.
        for (path, text) in files.iter().filter(|(path, _)| path.ends_with("gradle.properties")) {
            build.names.read_properties(folder_of(path), text);
            if let Some(found) = pattern!(r"(?m)^\s*org\.gradle\.jvmargs.*-Dfile\.encoding\\?=([\w-]+)").captures(text)
            {
                build.default_encodings.insert(folder_of(path).into(), found[1].into());
            }
        }
        build.list_projects(&scripts);
        build.configure_projects(&scripts);
        build
    }

    fn list_projects(&mut self, scripts: &[(&str, Vec<Statement>)]) {
        let names = &mut self.names;
        names.add_scripts(scripts.iter().map(|(path, _)| *path));
        for folder in &names.project_folders {
            self.projects.entry(folder.clone()).or_default();
        }
        for (path, statements) in scripts.iter().filter(|(path, _)| is_settings(path)) {
            self.plugins.read_settings(folder_of(path), statements, names);
            for (folder, _) in names.read_settings(folder_of(path), statements) {
                self.projects.entry(folder).or_default();
            }
        }
    }

    fn configure_projects(&mut self, scripts: &[(&str, Vec<Statement>)]) {
        let names = &self.names;
        let mut below = HashMap::<&str, Vec<Rc<Block>>>::new();
        for (path, statements) in scripts.iter().filter(|(path, _)| !is_settings(path)) {
            let folder = folder_of(path);
            let build = names.outermost_root(folder);
            let top = if is_plugin(path) { names.root_of(folder) } else { folder };
            for (audience, block) in blocks::read(statements, Context { names, folder }) {
                let block = Rc::new(block);
                self.any.note(&block);
                match audience {
                    Audience::Own => {
                        self.plugins.add_name(
                            build,
                            without_ending(file_name(path)).unwrap_or_default(),
                            block.clone(),
                        );
                        match self.projects.get_mut(folder).filter(|_| !is_plugin(path)) {
                            Some(own) => own.insert(0, block),
                            None => self.plugins.add_plugin(build, block),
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
            self.plugins.add_applied(names.outermost_root(folder), blocks);
        }
    }

    /// The plugins and scripts that may configure a project although it does not name them.
    fn possible_plugins<'b>(&'b self, folder: &'b str) -> impl Iterator<Item = &'b Rc<Block>> {
        self.plugins.within_reach(self.names.outermost_root(folder))
    }

    /// Of a project's main sources, and of its tests.
    pub fn encodings(&self, folder: &str) -> [Option<Text>; 2] {
        let default = folders_upwards(folder).find_map(|above| self.default_encodings.get(above));
        [0, 1].map(|set| {
            self.projects[folder].iter().find_map(|block| block.encodings[set].as_ref()).or(default).cloned()
        })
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
