//! What a Java file's meaning depends on besides its bytes. Build files decide it, folder by folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{FilePath, Text, folder_of, folders_upwards};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    /// The WHATWG name of the encoding that the build declares.
    pub encoding: Option<Text>,
    /// The effective `lombok.config`, by lower-cased key. A key that is not a list has one value.
    pub lombok: BTreeMap<Text, Vec<Text>>,
}

impl Dialect {
    /// Where no build file says anything.
    pub const PLAIN: &Self = &Self { encoding: None, lombok: BTreeMap::new() };
}

/// By repository and folder. A folder is listed only if it differs from the one above it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dialects(BTreeMap<Text, BTreeMap<Text, Dialect>>);

impl Dialects {
    pub fn of(&self, file: &FilePath) -> &Dialect {
        self.of_folder(&file.repo, folder_of(&file.path))
    }

    pub fn of_folder(&self, repo: &str, folder: &str) -> &Dialect {
        let Some(folders) = self.0.get(repo) else { return Dialect::PLAIN };
        folders_upwards(folder).find_map(|above| folders.get(above)).unwrap_or(Dialect::PLAIN)
    }

    /// A folder must be set before those inside it.
    pub fn set(&mut self, repo: &str, folder: &str, dialect: Dialect) {
        if *self.of_folder(repo, folder) != dialect {
            self.0.entry(repo.into()).or_default().insert(folder.into(), dialect);
        }
    }

    pub fn agree_on(&self, other: &Self, repo: &str) -> bool {
        self.0.get(repo) == other.0.get(repo)
    }
}
