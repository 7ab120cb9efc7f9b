//! The heads of an index, and their manifests.
//!
//! Beside each manifest lie its views and its *backup*, which holds what git cannot restore. They also show that a
//! head once had a snapshot, so a manifest that goes missing is never taken for a new index.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{BACKUP, FORMAT, HEADS, MANIFEST, Manifest, Store, VIEWS};
use crate::error::{Error, Result};

/// A listing tells the three apart by size: a dropped head's vacancy is this short, and a reserved one is not...
const MAX_DROPPED_BYTES: u64 = 40;
/// ...and only a manifest is this long.
const MIN_MANIFEST_BYTES: u64 = 200;

/// A line of snapshots, such as a branch's. The default head has no name.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
pub struct Head(Option<String>);

/// What a bucket holds in place of a manifest that is not there, so that every commit has a version to replace. The
/// number makes it differ from any other.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Vacancy {
    /// A writer is about to publish the head's first snapshot.
    Reserved(u64),
    Dropped(u64),
}

impl Vacancy {
    pub fn to_bytes(&self) -> Bytes {
        let width = if matches!(self, Self::Reserved(_)) { MAX_DROPPED_BYTES as usize + 1 } else { 0 };
        format!("{:width$}", serde_json::json!(self).to_string()).into()
    }
}

impl Head {
    pub fn named(name: &str) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if name.is_empty() || name.len() > 100 || name.starts_with('.') || !name.chars().all(is_allowed) {
            return Err(
                Error::usage(format!("`{name}` cannot name a head")).hint("use letters, digits, `.`, `_` and `-`")
            );
        }
        Ok(Self((name != "default").then(|| name.into())))
    }

    pub fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The name within the index of one of its files.
    pub(super) fn file(&self, name: &str) -> String {
        self.name().map_or_else(|| name.into(), |head| format!("{HEADS}/{head}/{name}"))
    }
}

impl Store {
    pub(super) fn head_dir(&self, head: &Head) -> PathBuf {
        head.name().map_or_else(|| self.dir().into(), |name| self.dir().join(HEADS).join(name))
    }

    /// Changes with each snapshot of the head, and is cheap to ask for.
    pub fn stamp(&self, head: &Head) -> Result<Option<String>> {
        self.medium().stamp(&head.file(MANIFEST))
    }

    /// The heads that have a snapshot, or had one and were not dropped. The default one is first.
    pub fn heads(&self) -> Result<Vec<Head>> {
        let mut heads = Vec::new();
        for (head, surely_exists) in self.head_folders()? {
            let exists = surely_exists
                || match self.manifest(&head) {
                    Ok(manifest) => manifest.is_some(),
                    Err(error) if error.is_damage() => true,
                    Err(error) => return Err(error),
                };
            if exists {
                heads.push(head);
            }
        }
        Ok(heads)
    }

    /// The heads that may have a manifest or a reservation, with whether a listing shows that it is a manifest. Those
    /// that were dropped cost no request, however many they are.
    pub(super) fn head_folders(&self) -> Result<BTreeMap<Head, bool>> {
        let has_default = !self.is_in_bucket() && self.stamp(&Head::default())?.is_some();
        let mut heads = BTreeMap::from([(Head::default(), has_default)]);
        for file in self.medium().list(HEADS)? {
            let Some((folder, name)) = file.name.split_once('/') else { continue };
            let Ok(head @ Head(Some(_))) = Head::named(folder) else { continue };
            if name != MANIFEST || file.bytes > MAX_DROPPED_BYTES {
                *heads.entry(head).or_default() |= name == MANIFEST && file.bytes >= MIN_MANIFEST_BYTES;
            }
        }
        Ok(heads)
    }

    /// `None` before the head's first snapshot.
    pub fn manifest(&self, head: &Head) -> Result<Option<Manifest>> {
        let name = head.file(MANIFEST);
        let mut has_looked_again = false;
        loop {
            if let Some(bytes) = self.read_changing(&name)? {
                match serde_json::from_slice(&bytes) {
                    Ok(Vacancy::Dropped(_)) => return Ok(None),
                    Ok(Vacancy::Reserved(_)) => {}
                    Err(_) => match self.parse_manifest(&name, &bytes) {
                        // A newer snapshot has taken its place meanwhile, and its pages have been swept away.
                        Err(error)
                            if error.is_damage() && self.read_changing(&name)?.is_some_and(|now| now != bytes) =>
                        {
                            continue;
                        }
                        outcome => return outcome.map(Some),
                    },
                }
            }
            let has = |name| self.medium().stamp(&head.file(name)).map(|stamp| stamp.is_some());
            if !has(BACKUP)? && !has(VIEWS)? {
                return Ok(None);
            }
            // A second look tells a loss from a first snapshot that was published meanwhile.
            if std::mem::replace(&mut has_looked_again, true) {
                return Err(Error::damaged(&self.medium().place(&name), "it is missing"));
            }
        }
    }

    /// A snapshot with no rows but the history, and with the head's settings, models and tags. `None` unless it is whole.
    pub fn backup(&self, head: &Head) -> Result<Option<Manifest>> {
        let name = head.file(BACKUP);
        let Some(bytes) = self.read_changing(&name)? else { return Ok(None) };
        match self.parse_manifest(&name, &bytes) {
            Err(error) if error.is_damage() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub(super) fn parse_manifest(&self, name: &str, bytes: &[u8]) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let parsed = serde_json::from_slice::<Manifest>(bytes);
        let format = match &parsed {
            Ok(manifest) => manifest.format,
            Err(_) => serde_json::from_slice::<Versioned>(bytes).map_or(FORMAT, |it| it.format),
        };
        if format > FORMAT {
            let index = self.location().display();
            let cause = format!("the index in {index} has format {format}, and this dendra reads up to {FORMAT}");
            return Err(Error::new(cause).hint("upgrade dendra"));
        }
        let mut manifest =
            parsed.map_err(|cause| Error::damaged(&self.medium().place(name), &cause).caused_by(cause))?;
        self.read_pages(&mut manifest)?;
        Ok(manifest.moved_to(self.dir()))
    }

    pub fn existing_manifest(&self, head: &Head) -> Result<Manifest> {
        if let Some(manifest) = self.manifest(head)? {
            return Ok(manifest);
        }
        let index = self.location().display();
        let heads = self.heads()?;
        if heads.is_empty() {
            return Err(Error::not_found(format!("there is no index in {index}"))
                .hint("run `dendra index PATH`, or point --index at one"));
        }
        let wanted = head.name().map_or("default head".into(), |name| format!("head `{name}`"));
        let names: Vec<&str> = heads.iter().filter_map(Head::name).collect();
        Err(Error::not_found(format!("the index in {index} has no {wanted}"))
            .hint(format!("create it with `dendra index`, or give --head one of: [{}]", names.join(", "))))
    }
}
