//! A dependency, as a build file declares it.

pub type Coordinates = (String, String);

#[derive(Debug, Clone, Default)]
pub struct Dependency {
    pub group: String,
    pub artifact: String,
    pub version: String,
    pub scope: String,
    pub classifier: String,
    /// Maven's `type`.
    pub packaging: String,
    pub optional: bool,
    pub exclusions: Vec<Coordinates>,
}

impl Dependency {
    pub fn coordinates(&self) -> Coordinates {
        (self.group.clone(), self.artifact.clone())
    }

    pub fn is_on_tests(&self) -> bool {
        self.packaging == "test-jar" || self.classifier == "tests"
    }

    /// Whether the code that depends on its owner compiles against it too.
    pub fn is_passed_on(&self) -> bool {
        !self.optional && ["", "compile"].contains(&self.scope.as_str())
    }

    pub fn has_exact_version(&self) -> bool {
        !self.version.is_empty()
            && !self.version.contains(['$', '[', '(', '+', ','])
            && !self.version.starts_with("latest.")
    }
}
