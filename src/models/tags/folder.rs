//! Tag files: one TOML file for each tag, in a folder that a team may commit.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::neurons::property::Property;
use crate::neurons::tags::{Fit, Tag};
use crate::pipeline::{Pipeline, mistake_at};
use crate::store::{Settings, Store};
use crate::tables::read::Snapshot;

pub struct TagFolder(pub PathBuf);

impl TagFolder {
    /// An index in a bucket has none of its own, since this machine's disk may not last.
    pub fn of(store: &Store, settings: &Settings, pipeline: &Pipeline) -> Option<Self> {
        let chosen = settings.tags.as_ref().map(|folder| folder.to_path()).or_else(|| pipeline.tags.clone());
        chosen.or_else(|| (!store.is_in_bucket()).then(|| store.dir().join("tags"))).map(Self)
    }

    pub fn of_snapshot(snapshot: &Snapshot) -> Result<Self> {
        Self::of(&snapshot.store, &snapshot.manifest.settings, &snapshot.pipeline()?).ok_or_else(|| {
            Error::usage("an index in a bucket has no folder for tag files")
                .hint("name one with `dendra index --tags DIR`")
        })
    }

    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if name.chars().all(is_allowed) && (1..=100).contains(&name.len()) && !name.starts_with('.') {
            Ok(self.0.join(format!("{name}.toml")))
        } else {
            Err(Error::usage(format!("`{name}` cannot name a tag")).hint("use letters, digits, `.`, `_` and `-`"))
        }
    }

    pub fn read_all(&self) -> Result<BTreeMap<String, Tag>> {
        let entries = match self.0.read_dir() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
            other => other.doing("read", &self.0)?,
        };
        let names =
            entries.flatten().filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
        names.filter(|name| !name.starts_with('.')).map(|name| Ok((name.clone(), self.read(&name)?))).collect()
    }

    pub fn read(&self, name: &str) -> Result<Tag> {
        let path = self.path(name).map_err(|error| error.about(self.0.display()))?;
        if !path.exists() {
            return Err(Error::new(format!("there is no tag `{name}` in {}", self.0.display()))
                .hint("define it by a few example methods or by a property; see `dendra tag --help`"));
        }
        let bytes = std::fs::read(&path).doing("read", &path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let refused = |error: Error| {
            error.hint(format!("correct the file, or define the tag again with `dendra tag {name} ...`"))
        };
        let mut tag: Tag = toml::from_str(&text).map_err(|error| {
            refused(mistake_at(&path, &text, error.span().map_or(0, |span| span.start), error.message()))
        })?;
        if !tag.fits().all(Fit::is_in_range) {
            return Err(refused(Error::new(format!("{}: the fit has a number that is out of range", path.display()))));
        }
        if let Property::Labels(file) = &mut tag.definition {
            *file = self.0.join(&file);
        }
        Ok(tag)
    }

    pub fn write(&self, name: &str, tag: &Tag) -> Result<PathBuf> {
        let path = self.path(name)?;
        let mut tag = tag.clone();
        std::fs::create_dir_all(&self.0).doing("create", &self.0)?;
        if let Property::Labels(file) = &mut tag.definition {
            *file = relative(&file.canonicalize().doing("find", file)?, &self.0.canonicalize().doing("find", &self.0)?);
        }
        let heading = format!("# A dendra tag. After a change to the definition, run `dendra tag {name} --refit`.\n");
        let text = heading + &toml::to_string_pretty(&tag).map_err(Error::new)?;
        crate::runtime::replace_file(&path, |file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
            .map(|()| path)
    }
}

/// So that the path holds in another clone.
fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.iter().zip(folder).take_while(|(ours, theirs)| ours == theirs).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}
