//! A dependency as a build file declares it, and as it ends up on a classpath.

use super::Place;
use crate::facts::Text;

/// A group and an artifact.
pub type Coordinates = (Text, Text);
/// Coordinates, a classifier and an extension. A classpath has one version of each.
pub type ArtifactKey = (Coordinates, Text, Text);

#[derive(Debug, Clone, Default)]
pub struct Dependency {
    pub group: Text,
    pub artifact: Text,
    pub version: Text,
    pub scope: Text,
    pub classifier: Text,
    /// Maven's `type`.
    pub packaging: Text,
    pub optional: Text,
    pub system_path: Text,
    pub exclusions: Vec<Coordinates>,
}

impl Dependency {
    pub fn coordinates(&self) -> Coordinates {
        (self.group.clone(), self.artifact.clone())
    }

    pub fn key(&self) -> ArtifactKey {
        (self.coordinates(), self.file_classifier().into(), self.extension().into())
    }

    /// Some types imply one.
    pub fn file_classifier(&self) -> &str {
        match (self.classifier.as_str(), self.packaging.as_str()) {
            ("", "test-jar") => "tests",
            ("", "ejb-client") => "client",
            (classifier, _) => classifier,
        }
    }

    pub fn extension(&self) -> &str {
        match self.packaging.as_str() {
            "" | "test-jar" | "bundle" | "maven-plugin" | "ejb" | "ejb-client" | "classpath-jar" | "modular-jar" => {
                "jar"
            }
            other => other,
        }
    }

    pub fn is_on_tests(&self) -> bool {
        ["tests", "test-fixtures"].contains(&self.file_classifier())
    }

    pub fn is_optional(&self) -> bool {
        self.optional == "true"
    }

    pub fn is_excluded_by(&self, exclusions: &[Coordinates]) -> bool {
        let matches = |pattern: &Text, name: &Text| pattern == "*" || pattern == name;
        exclusions.iter().any(|(group, artifact)| matches(group, &self.group) && matches(artifact, &self.artifact))
    }
}

/// One entry of a module's classpath.
pub struct Entry {
    pub target: Target,
    pub for_tests: bool,
    /// The build may not use it, as with an inactive profile. It comes last, and is not missed.
    pub is_spare: bool,
}

pub enum Target {
    Module {
        place: Place,
        on_tests: bool,
    },
    Cached(Dependency),
    /// A jar or `folder/*` that the build names by its path, which may start at the module's folder.
    Path(Text),
}
