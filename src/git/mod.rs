//! Sources: git repositories and plain folders, read as lists of paths and blob ids.
//!
//! Nothing here writes to a source. The only repositories written are dendra's own mirrors.

pub mod credentials;
mod disk;
pub mod log;
pub mod remote;
mod tree;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;

use git2::{ErrorClass, ErrorCode, ObjectFormat, Oid, Repository, RepositoryOpenFlags};
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::facts::{Text, file_name, other_language};
pub use disk::StatCache;

/// git's id for a file's content, in hex.
pub type BlobId = Text;
pub type Listing = BTreeMap<Text, BlobId>;
/// The new blob of each changed path, or `None` where the path is gone.
pub type Changes = BTreeMap<Text, Option<BlobId>>;

#[derive(Debug, Clone)]
pub struct Source {
    /// The work tree, the bare repository, or the plain folder.
    pub root: PathBuf,
    /// The part of the repository to index: empty, or a path that ends with a slash.
    subfolder: String,
    pub kind: SourceKind,
    /// By default it has only source files and build files.
    has_every_file: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    Commits,
    Worktree,
    Folder,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submodule {
    pub path: Text,
    pub commit: Text,
    /// Whether that commit is on this machine. If not, the submodule's files are not indexed.
    pub present: bool,
}

impl Source {
    pub fn locate(location: &Path, worktree: bool) -> Result<Self> {
        let location = location.canonicalize().doing("find the source", location)?;
        if !location.is_dir() {
            return Err(Error::usage(format!("{} is a file", location.display())).hint("give a repository or a folder"));
        }
        let folder =
            |root| Ok(Self { root, subfolder: String::new(), kind: SourceKind::Folder, has_every_file: false });
        let repo = match open(&location, RepositoryOpenFlags::empty()) {
            Err(error) if error.code() == ErrorCode::NotFound && !location.join(".git").exists() => {
                return folder(location);
            }
            other => other.map_err(|error| explain(error, &location))?,
        };
        let root = repo.workdir().unwrap_or(repo.path());
        let root = root.canonicalize().doing("find the source", root)?;
        let inside =
            location.strip_prefix(&root).ok().filter(|_| !location.starts_with(repo.path())).unwrap_or(Path::new(""));
        let subfolder: String = inside.iter().map(|part| path_text(part.as_encoded_bytes()) + "/").collect();
        // git holds nothing of a folder that it ignores, such as unpacked sources under `target`.
        if !subfolder.is_empty() && repo.is_path_ignored(&subfolder).unwrap_or(false) && !is_committed(&repo, inside) {
            return folder(location);
        }
        if worktree && repo.is_bare() {
            let cause = format!("{} is a bare repository, with no work tree", root.display());
            return Err(Error::usage(cause).hint("leave out --worktree"));
        }
        let kind = if worktree { SourceKind::Worktree } else { SourceKind::Commits };
        Ok(Self { root, subfolder, kind, has_every_file: false })
    }

    /// The whole repository, with symbolic links and the pins of submodules as files too.
    pub fn with_every_file(&self) -> Self {
        Self { subfolder: String::new(), has_every_file: true, ..self.clone() }
    }

    pub fn default_name(&self) -> String {
        let name = self.root.file_name().map(|name| path_text(name.as_encoded_bytes())).unwrap_or_default();
        name.strip_suffix(".git").filter(|stem| !stem.is_empty()).unwrap_or(&name).into()
    }

    /// `None` for a bare repository.
    pub fn work_tree(&self) -> Option<&Path> {
        (self.kind == SourceKind::Folder || self.root.join(".git").exists()).then_some(&self.root)
    }

    pub fn subfolder(&self) -> &str {
        &self.subfolder
    }

    /// Opens the source for one thread. A reader keeps git's packs mapped, so it should not outlive a snapshot.
    pub fn reader(&self) -> Result<Reader> {
        let repo = (self.kind != SourceKind::Folder).then(|| open(&self.root, RepositoryOpenFlags::NO_SEARCH));
        let repo = repo.transpose().map_err(|error| explain(error, &self.root))?;
        Ok(Reader { source: self.clone(), repo, submodules: BTreeMap::new() })
    }

    fn wants_folder(&self, folder: &str) -> bool {
        // Builds keep their version catalogues in `gradle`, and their options in `.mvn`.
        folder.starts_with(&self.subfolder)
            || self.subfolder.starts_with(folder)
            || ["gradle/", ".mvn/"].contains(&folder)
    }

    fn wants_file(&self, path: &str) -> bool {
        self.has_every_file || is_source(path) && path.starts_with(&self.subfolder) || is_build_file(path)
    }
}

/// The sources that one thread has open, by their positions in some list.
#[derive(Default)]
pub struct Readers(BTreeMap<usize, Reader>);

impl Readers {
    pub fn of(&mut self, position: usize, source: &Result<Source>) -> Result<&mut Reader> {
        match self.0.entry(position) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(slot) => Ok(slot.insert(source.as_ref().map_err(Error::clone)?.reader()?)),
        }
    }
}

pub fn is_java(path: &str) -> bool {
    path.ends_with(".java")
}

/// Whether a file has a row: in `files`, or in `other_files`.
pub fn is_source(path: &str) -> bool {
    is_java(path) || other_language(path).is_some()
}

pub fn is_build_file(path: &str) -> bool {
    let name = file_name(path);
    // A parent POM may have a name such as `parent-pom.xml`.
    let is_pom = |stem: &str| stem.split(['-', '_', '.']).any(|word| word == "pom" || word == "parent");
    // `lombok.config` may import any other `*.config`, and Maven reads `.mvn/maven.config`.
    name == "gradle.properties"
        || name.strip_suffix(".xml").is_some_and(is_pom)
        || [".gradle", ".gradle.kts", ".versions.toml", ".config"].iter().any(|ending| name.ends_with(ending))
}

pub struct Reader {
    source: Source,
    repo: Option<Repository>,
    /// By path, once opened; `None` where a folder is not a submodule.
    submodules: BTreeMap<Text, Option<Repository>>,
}

/// Why a file's content cannot be had.
#[derive(Debug)]
pub enum Unreadable {
    TooLarge,
    /// git does not have the blob, at least not yet.
    Missing,
    /// The file's permissions keep this user out.
    Forbidden,
    Failed(Error),
}

impl Reader {
    /// The commit that a revision names; `None` for a plain folder, or a repository without commits.
    pub fn commit(&self, rev: Option<&str>) -> Result<Option<Text>> {
        let Some(repo) = &self.repo else {
            let cause = || format!("{} is not a git repository, so it has no revisions", self.source.root.display());
            return rev.map_or(Ok(None), |_| Err(Error::usage(cause()).hint("leave out --rev")));
        };
        let object = match rev {
            Some(rev) => repo.revparse_single(rev),
            None => repo.head().and_then(|head| head.peel(git2::ObjectType::Any)),
        };
        match object.and_then(|object| object.peel_to_commit()) {
            Ok(commit) => Ok(Some(hex(commit.id()))),
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            Err(error) => {
                let rev = rev.unwrap_or("HEAD");
                let root = self.source.root.display();
                let branches = repo.branches(Some(git2::BranchType::Local)).into_iter().flatten().flatten();
                let names = branches
                    .filter_map(|(branch, _)| Some(branch.name().ok()?.to_owned()))
                    .take(5)
                    .collect::<Vec<_>>()
                    .join(", ");
                Err(Error::not_found(format!("cannot find the commit `{rev}` in {root}: {}", error.message()))
                    .hint(format!("give a branch, tag or commit that it has; its branches include [{names}]")))
            }
        }
    }

    pub fn read(&mut self, path: &str, blob: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
        if self.source.kind != SourceKind::Commits {
            return self.read_from_disk(path, blob, max_bytes);
        }
        self.read_from_git(path, blob, max_bytes)
    }

    pub fn read_from_git(&mut self, path: &str, blob: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
        let mut found = self.repo.as_ref().map_or(Err(Unreadable::Missing), |repo| read_blob(repo, blob, max_bytes));
        for (end, _) in path.match_indices('/') {
            if !matches!(found, Err(Unreadable::Missing)) {
                break;
            }
            let folder = Text::new(&path[..end]);
            let opened = self.submodules.remove(&folder).unwrap_or_else(|| self.open_submodule(&folder));
            found = opened.as_ref().map_or(found, |repo| read_blob(repo, blob, max_bytes));
            self.submodules.insert(folder, opened);
        }
        found
    }

    /// What was indexed from a work tree may have changed there since, and still be in git.
    pub fn read_indexed(&mut self, path: &str, blob: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
        self.read_from_git(path, blob, max_bytes).or_else(|_| self.read(path, blob, max_bytes))
    }

    pub fn is_present(&self, submodule: &Submodule) -> bool {
        let repo = self.open_submodule(&submodule.path);
        repo.is_some_and(|repo| oid(&submodule.commit).and_then(|id| repo.find_commit(id)).is_ok())
    }

    fn open_submodule(&self, path: &str) -> Option<Repository> {
        let repo = self.repo.as_ref()?;
        let places = [repo.workdir().map(|root| root.join(path)), Some(repo.commondir().join("modules").join(path))];
        places.into_iter().flatten().find_map(|place| open(&place, RepositoryOpenFlags::NO_SEARCH).ok())
    }
}

fn read_blob(repo: &Repository, blob: &str, max_bytes: usize) -> Result<Vec<u8>, Unreadable> {
    let failed = |error: git2::Error| match error.code() {
        ErrorCode::NotFound => Unreadable::Missing,
        _ => Unreadable::Failed(explain(error, repo.path())),
    };
    let odb = repo.odb().map_err(failed)?;
    let id = oid(blob).map_err(failed)?;
    match odb.read_header(id).map_err(failed)? {
        (bytes, _) if bytes > max_bytes => Err(Unreadable::TooLarge),
        _ => Ok(odb.read(id).map_err(failed)?.data().to_vec()),
    }
}

fn is_committed(repo: &Repository, folder: &Path) -> bool {
    repo.head().and_then(|head| head.peel_to_tree()).and_then(|tree| tree.get_path(folder)).is_ok()
}

fn open(path: &Path, flags: RepositoryOpenFlags) -> Result<Repository, git2::Error> {
    static CONFIGURE: Once = Once::new();
    // SAFETY: these set libgit2's globals, and `Once` finishes before any repository is opened.
    CONFIGURE.call_once(|| unsafe {
        // zlib's checksum already catches a corrupt object, at a fraction of SHA-1's cost.
        git2::opts::strict_hash_verification(false);
        // Mapped packs count as resident memory. A failure here only leaves the defaults in place.
        let _ = git2::opts::set_mwindow_size(8 << 20);
        let _ = git2::opts::set_mwindow_mapped_limit(64 << 20);
        let _ = git2::opts::set_extensions(&["partialclone"]);
    });
    let open = |path: &Path, flags| Repository::open_ext(path, flags, [] as [&Path; 0]);
    let repo = open(path, flags)?;
    // Unless its config says that it is bare, libgit2 takes the folder above a repository for its work tree. git does
    // so only for one that is named `.git`.
    let has_guessed = repo.workdir() == repo.path().parent() && !repo.path().ends_with(".git");
    if has_guessed && repo.workdir().is_some_and(|above| !above.join(".git").is_file()) {
        return open(repo.path(), RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE);
    }
    Ok(repo)
}

/// The user's own `git`, which never prompts.
fn command() -> Command {
    let mut git = Command::new("git");
    git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    // In a git hook, these name the user's own repository.
    for name in ["DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "QUARANTINE_PATH"] {
        git.env_remove(format!("GIT_{name}"));
    }
    git
}

fn explain(error: git2::Error, path: &Path) -> Error {
    let path = path.display();
    let hint = match error.code() {
        ErrorCode::Owner => format!("if you trust its owner, run `git config --global --add safe.directory {path}`"),
        ErrorCode::NotFound if error.class() == ErrorClass::Odb => {
            "if it is a partial clone, fetch the rest with `git fetch --refetch --no-filter`".into()
        }
        _ if error.message().starts_with("unsupported") => "give it as a `file://` URL, so that git mirrors it".into(),
        _ => "check it with `git fsck`".into(),
    };
    Error::new(format!("cannot read the git repository at {path}: {}", error.message())).hint(hint).caused_by(error)
}

fn hex(id: Oid) -> Text {
    compact_str::format_compact!("{id}")
}

fn oid(hex: &str) -> Result<Oid, git2::Error> {
    Oid::from_str_ext(hex, if hex.len() == 64 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 })
}

/// A name as text. Bytes that are not UTF-8 become `\xNN`, so that distinct names stay distinct.
fn path_text(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(text, "\\x{byte:02X}").expect("strings grow");
        }
        text
    })
}
