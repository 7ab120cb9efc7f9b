//! Source roots, found from a file's path and package alone.

use serde::{Deserialize, Serialize};

use crate::facts::{FilePath, Key, Text, folder_of};

/// The folder where a file's package folders start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceRoot {
    pub repo: Text,
    /// Empty, or ending with a slash.
    pub folder: Text,
}

impl SourceRoot {
    pub fn of(file: &FilePath, package: &str) -> Self {
        let folder = folder_of(&file.path);
        let above_packages = folder.strip_suffix(&(package.replace('.', "/") + "/"));
        let matching = above_packages.filter(|root| !package.is_empty() && (root.is_empty() || root.ends_with('/')));
        // javac accepts a file in the wrong folder, so the usual layout is the next best evidence.
        let conventional = || {
            let (module, source_set) = split_at_src(folder)?;
            let (set, rest) = source_set.split_once('/')?;
            rest.starts_with("java/").then(|| &folder[..module.len() + "src/".len() + set.len() + "/java/".len()])
        };
        Self { repo: file.repo.clone(), folder: matching.or_else(conventional).unwrap_or(folder).into() }
    }

    pub fn key(&self) -> Key {
        Key::source_root(&self.repo, &self.folder)
    }

    /// The folder that holds `src`, or else the root itself.
    pub fn module(&self) -> &str {
        split_at_src(&self.folder).map_or(&self.folder, |(module, _)| module)
    }

    pub fn belongs_to(&self, repo: &str, module: &str) -> bool {
        self.repo == repo
            && split_at_src(&self.folder).map_or(self.folder.starts_with(module), |(own, _)| own == module)
    }

    /// Whether it is `src/main/java` or `src/test/java`, and not a variant such as `java9`.
    pub fn is_conventional(&self) -> bool {
        self.folder.ends_with("src/main/java/") || self.folder.ends_with("src/test/java/")
    }

    pub fn is_test(&self) -> bool {
        match split_at_src(&self.folder) {
            Some((_, source_set)) if !source_set.is_empty() => source_set.split('/').any(names_tests),
            _ => self.folder.rsplit('/').take(3).any(|name| ["test", "tests", "tst", "javatests"].contains(&name)),
        }
    }
}

/// Whether a folder or a source set of this name holds tests.
pub(super) fn names_tests(name: &str) -> bool {
    ["test", "tests", "tst", "it", "javatests", "jmh"].contains(&name)
        || ["Test", "Tests", "-test", "-tests", ".test", ".tests"].iter().any(|ending| name.ends_with(ending))
        || name.strip_prefix("test").is_some_and(|rest| rest.starts_with(|c: char| !c.is_lowercase()))
}

/// What stands before and after the last `src/`.
fn split_at_src(folder: &str) -> Option<(&str, &str)> {
    let at = folder.rfind("/src/").map(|at| at + 1).or(folder.starts_with("src/").then_some(0))?;
    Some((&folder[..at], &folder[at + "src/".len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_and_tests_are_found_from_paths() {
        for (path, package, folder, module, is_test) in [
            ("core/src/main/java/a/test/A.java", "a.test", "core/src/main/java/", "core/", false),
            ("core/src/test/java/misplaced/A.java", "a", "core/src/test/java/", "core/", true),
            ("testsuite/src/main/java/A.java", "", "testsuite/src/main/java/", "testsuite/", false),
            ("src/integrationTest/java/a/A.java", "a", "src/integrationTest/java/", "", true),
            ("lib.test/tst/a/A.java", "a", "lib.test/tst/", "lib.test/tst/", true),
            ("data/a/A.java", "ta.a", "data/a/", "data/a/", false),
            ("a/A.java", "a", "", "", false),
        ] {
            let root = SourceRoot::of(&FilePath::new("r", path), package);
            assert_eq!((&*root.folder, root.module(), root.is_test()), (folder, module, is_test), "{path}");
        }
    }
}
