//! The arguments that make Maven or Gradle run some tests. A shell will split them into words, so each is one plain word.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::TestClass;
use super::seeds::source_set_of;
use crate::facts::{Text, folders_upwards, last_segment};
use crate::project::gradle_project_paths;

/// Linux refuses an argument of 128 KiB. Beyond this, whole modules are run.
const MAX_FILTER_BYTES: usize = 100_000;

/// What the arguments depend on, besides the tests.
#[derive(Debug, Default)]
pub struct Build {
    pub(super) repo: Text,
    pub(super) files: BTreeMap<Text, String>,
}

impl Build {
    /// Empty if none of the tests is in this build's repository.
    pub fn for_maven(&self, tests: &[TestClass]) -> Vec<String> {
        let tests = self.own(tests);
        if tests.is_empty() {
            return Vec::new();
        }
        let integration: Vec<_> = tests.iter().copied().filter(|test| is_integration_test(&test.name)).collect();
        let is_for_surefire =
            |test: &&TestClass| !is_integration_test(&test.name) || self.gives_surefire_everything(test);
        let unit: Vec<_> = tests.iter().copied().filter(is_for_surefire).collect();

        let mut words = Vec::new();
        if let Some(filter) = maven_filter(&unit) {
            words.push(format!("-Dtest={}", if unit.is_empty() { "NoTest" } else { &filter }));
        }
        words.extend(["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"].map(String::from));
        if integration.is_empty() {
            words.push("-DskipITs".into());
        } else if let Some(filter) = maven_filter(&integration) {
            words.push(format!("-Dit.test={filter}"));
            words.extend(
                ["-Dfailsafe.failIfNoSpecifiedTests=false", "-Dit.failIfNoSpecifiedTests=false"].map(String::from),
            );
        }
        let modules = tests.iter().map(|test| test.module.as_str()).sorted().dedup().collect_vec();
        if modules.iter().all(|module| is_plain(module) && self.is_always_in_reactor(module)) {
            words.extend(["-pl".into(), modules.join(","), "-am".into()]);
        }
        words
    }

    /// Those in its repository.
    pub fn own<'t>(&self, tests: &'t [TestClass]) -> Vec<&'t TestClass> {
        tests.iter().filter(|test| test.repo == self.repo).collect()
    }

    fn pom(&self, folder: &str) -> Option<&str> {
        self.files.get(format!("{folder}pom.xml").as_str()).map(String::as_str)
    }

    /// Whether a POM above it lets Surefire run classes that are named for Failsafe.
    fn gives_surefire_everything(&self, test: &TestClass) -> bool {
        let poms = folders_upwards(&test.root).filter_map(|folder| self.pom(folder));
        let mut plugins =
            poms.flat_map(|pom| pom.split("<plugin>")).filter_map(|rest| Some(rest.split_once("</plugin>")?.0));
        plugins.any(|plugin| plugin.contains("maven-surefire-plugin") && plugin.contains("<include>"))
    }

    /// `-pl` fails for a module that only a profile adds, or that no POM above it lists.
    fn is_always_in_reactor(&self, module: &str) -> bool {
        let folder = format!("{module}/");
        folders_upwards(&folder).skip(1).any(|above| {
            let Some(pom) = self.pom(above) else { return false };
            let before = pom.split("<profiles>").next().unwrap_or_default();
            let after = pom.rsplit_once("</profiles>").map_or("", |(_, after)| after);
            let entry = format!("<module>{}</module>", &module[above.len().min(module.len())..]);
            let is_listed = [before, after].iter().any(|part| without_comments(part).contains(&entry));
            is_listed && (above.is_empty() || self.is_always_in_reactor(above.trim_end_matches('/')))
        })
    }

    /// Gradle fails a task whose filter matches nothing, so each task gets its own.
    pub fn for_gradle(&self, tests: &[TestClass]) -> Vec<String> {
        let projects =
            gradle_project_paths(&self.files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect());
        let mut tasks = BTreeMap::<String, Vec<&TestClass>>::new();
        let mut in_every_project = Vec::new();
        for test in self.own(tests) {
            let folder = if test.module.is_empty() { String::new() } else { format!("{}/", test.module) };
            let usual =
                || test.module.split('/').filter(|name| !name.is_empty()).map(|name| format!(":{name}")).join("");
            let name = self.gradle_task(test);
            let project = projects.as_ref().map(|known| known.get(folder.as_str()).map_or_else(usual, Text::to_string));
            match project.map(|project| format!("{project}:{name}")).filter(|task| is_plain(task)) {
                Some(task) => tasks.entry(task).or_default().push(test),
                None => in_every_project.push(if is_plain(name) { name } else { "check" }),
            }
        }
        let fits = self.own(tests).iter().map(|test| 2 * test.name.len()).sum::<usize>() < MAX_FILTER_BYTES;
        // A filter on one project's task would also narrow that task when it is run in all of them.
        tasks.retain(|task, _| !in_every_project.iter().any(|name| task.ends_with(&format!(":{name}"))));
        let mut words: Vec<String> = in_every_project.into_iter().unique().map(String::from).collect();
        for (task, tests) in tasks {
            words.push(task);
            if fits && tests.iter().all(|test| is_plain(&test.name)) {
                for pattern in tests.iter().flat_map(|test| patterns(test)) {
                    words.extend(["--tests".into(), pattern]);
                }
            }
        }
        words
    }

    /// A source set such as `integrationTest` has a task of its name, if some script mentions it.
    fn gradle_task<'t>(&self, test: &'t TestClass) -> &'t str {
        let source_set = source_set_of(&test.root).and_then(|folder| folder.rsplit('/').nth(1));
        let has_task = |name: &&str| name.ends_with("Test") && self.files.values().any(|script| script.contains(name));
        source_set.filter(has_task).unwrap_or("test")
    }
}

/// `None` if it cannot be one argument, so that the tool must run all of its tests.
fn maven_filter(tests: &[&TestClass]) -> Option<String> {
    let filter = tests.iter().flat_map(|test| patterns(test)).unique().join(",");
    (filter.len() <= MAX_FILTER_BYTES && tests.iter().all(|test| is_plain(&test.name))).then_some(filter)
}

/// Not every version of the tools runs nested classes along with their outer one.
fn patterns(test: &TestClass) -> impl Iterator<Item = String> {
    [test.name.to_string()].into_iter().chain(test.nests.iter().map(|class| format!("{class}$*")))
}

/// By Failsafe's default patterns, unless Surefire's have it too.
fn is_integration_test(name: &str) -> bool {
    let name = last_segment(name);
    let is_failsafes = name.starts_with("IT") || name.ends_with("IT") || name.ends_with("ITCase");
    is_failsafes
        && !name.starts_with("Test")
        && !["Test", "Tests", "TestCase"].iter().any(|ending| name.ends_with(ending))
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || ":._-+/$".contains(c))
}

fn without_comments(xml: &str) -> String {
    let mut parts = xml.split("<!--");
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))).collect()
}
