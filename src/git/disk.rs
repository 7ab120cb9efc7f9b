//! Lists and reads files on disk: a plain folder, or a work tree with its uncommitted changes.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use git2::{ObjectFormat, ObjectType, Oid};
use walkdir::WalkDir;

use super::log::FilePairs;
use super::{BlobId, Listing, Reader, Unreadable, explain, hex, path_text};
use crate::error::{Error, IoContext, Result};

/// git's null id, for a file whose content cannot be hashed.
const UNKNOWN_BLOB: &str = "0000000000000000000000000000000000000000";

/// Saves a watcher from hashing files that have not changed. The inode's change time is part of the
/// stamp, so an edit that keeps the size and the modification time is still seen.
#[derive(Default)]
pub struct StatCache(HashMap<PathBuf, ([i64; 4], BlobId)>);

impl Reader {
    pub fn list_disk(&self, cache: &mut StatCache) -> Result<Listing> {
        let root = &self.source.root;
        let tracked = self.tracked()?;
        let relative = |path: &Path| path_text(path.strip_prefix(root).unwrap_or(path).as_os_str().as_encoded_bytes());
        let is_ignored = |path: &str| {
            let is_tracked = || tracked.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path));
            self.repo.as_ref().is_some_and(|repo| !is_tracked() && repo.is_path_ignored(path).unwrap_or(false))
        };
        let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| {
            let path = relative(entry.path());
            if entry.file_type().is_dir() {
                let folder = path + "/";
                entry.file_name() != ".git" && self.source.wants_folder(&folder) && !is_ignored(&folder)
            } else {
                entry.file_type().is_file() && self.source.wants_file(&path) && !is_ignored(&path)
            }
        });

        let mut listing = Listing::new();
        let mut known = std::mem::take(&mut cache.0);
        for entry in entries {
            let path = entry.map(walkdir::DirEntry::into_path).map_err(std::io::Error::from);
            let (metadata, path) = match path.and_then(|path| Ok((path.symlink_metadata()?, path))) {
                Ok((metadata, _)) if metadata.is_dir() => continue,
                // Deleted while we looked.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                other => other.doing("list", root)?,
            };
            let stamp = stamp(&metadata);
            let blob = match known.remove(&path).filter(|(known, _)| Some(*known) == stamp) {
                Some((_, blob)) => blob,
                None => match Oid::hash_file_ext(ObjectType::Blob, &path, self.object_format()) {
                    Ok(id) => hex(id),
                    Err(_) if !path.exists() => continue,
                    Err(_) if File::open(&path).is_err_and(|it| it.kind() == ErrorKind::PermissionDenied) => {
                        UNKNOWN_BLOB.into()
                    }
                    Err(error) => {
                        return Err(Error::new(format!("cannot read {}: {}", path.display(), error.message())));
                    }
                },
            };
            listing.insert(relative(&path).into(), blob.clone());
            cache.0.extend(stamp.map(|stamp| (path, (stamp, blob))));
        }
        Ok(listing)
    }

    /// Every path that differs from a commit, untracked files included. git itself is asked, since only it knows the
    /// work tree's filters, its sparse folders and the state of its submodules.
    pub fn file_pairs_with_work_tree(&self, commit: &str) -> Result<FilePairs> {
        let diff =
            ["diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z", commit, "--"];
        let mut paths = self.ask_for_paths(&diff)?;
        paths.extend(self.ask_for_paths(&["ls-files", "--others", "--exclude-standard", "-z"])?);
        let mut pairs = FilePairs::new();
        for path in paths {
            let file = self.source.root.join(unescape(&path));
            let hash =
                || Oid::hash_file_ext(ObjectType::Blob, &file, self.object_format()).map_or(UNKNOWN_BLOB.into(), hex);
            let new = file.symlink_metadata().is_ok().then(hash);
            let old = self.blob_at(commit, &path);
            if old != new {
                pairs.insert(path.into(), [old, new]);
            }
        }
        Ok(pairs)
    }

    fn ask_for_paths(&self, arguments: &[&str]) -> Result<BTreeSet<String>> {
        let root = &self.source.root;
        let mut git = super::command();
        // A file system monitor is a program that the repository names.
        git.args(["-c", "core.fsmonitor=", "--no-optional-locks"]).args(arguments).current_dir(root);
        let output = git.output().doing("run git in", root)?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(Error::new(format!("`git {}` failed in {}: {}", arguments[0], root.display(), message.trim())));
        }
        Ok(output.stdout.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(path_text).collect())
    }

    pub(super) fn read_from_disk(&mut self, path: &str, blob: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
        if blob == UNKNOWN_BLOB {
            return Err(Unreadable::Forbidden);
        }
        let file = Some(self.source.root.join(path)).filter(|file| file.exists());
        let file = file.unwrap_or_else(|| self.source.root.join(unescape(path)));
        let bytes = file.metadata().map_or(0, |metadata| metadata.len() as usize);
        if bytes > max_bytes {
            return Err(Unreadable::TooLarge);
        }
        let is_listed = |bytes: &Vec<u8>| {
            Oid::hash_object_ext(ObjectType::Blob, bytes, self.object_format()).is_ok_and(|id| hex(id) == blob)
        };
        std::fs::read(&file).ok().filter(is_listed).ok_or_else(|| {
            Unreadable::Failed(
                Error::new(format!("{} changed while it was being read", file.display()))
                    .hint("run `dendra index` again"),
            )
        })
    }

    /// The paths in git's index. No ignore rule applies to them.
    fn tracked(&self) -> Result<BTreeSet<String>> {
        let Some(repo) = &self.repo else { return Ok(BTreeSet::new()) };
        let unreadable = match repo.index() {
            Ok(index) => return Ok(index.iter().map(|entry| path_text(&entry.path)).collect()),
            Err(error) => error,
        };
        // Only git itself reads a sparse or a split index.
        self.ask_for_paths(&["ls-files", "-z"])
            .map_err(|_| explain(unreadable, &self.source.root).hint("check that `git ls-files` works there"))
    }

    fn object_format(&self) -> ObjectFormat {
        self.repo.as_ref().map_or(ObjectFormat::Sha1, git2::Repository::object_format)
    }
}

/// `None` for a file changed so recently that a further change might leave the same timestamp.
fn stamp(metadata: &Metadata) -> Option<[i64; 4]> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
    (metadata.ctime() < now - 2)
        .then(|| [metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()])
}

/// Undoes [`path_text`].
pub(super) fn unescape(path: &str) -> OsString {
    let mut parts = path.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"\\x", part.as_bytes()].concat()),
        }
    }
    OsString::from_vec(bytes)
}
