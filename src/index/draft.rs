//! An index together with the edits in its work trees, for a server that one person or agent runs.
//!
//! Invariant: it writes nothing into an index that exists, but for the caches that any reader keeps there.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::indexer::Indexer;
use super::job::Job;
use super::overlay::{self, Overlay};
use super::request::{Request, Resources};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::git::{Source, SourceKind};
use crate::progress::Silent;
use crate::store::{Head, POOL, SourceState, Store};
use crate::tables::read::Snapshot;

/// A question may still be reading a draft that was replaced this long ago.
const GRACE: Duration = Duration::from_mins(5);
/// Between looks at an index that another process is building.
const PAUSE: Duration = Duration::from_millis(200);
/// A file may change while it is being read.
const ATTEMPTS: usize = 3;
const LOCK: &str = "owner";

/// What a server is to answer from.
#[derive(Clone)]
pub struct Subject {
    pub index: PathBuf,
    pub head: Head,
    /// If there is no index, the repository around this folder gets one.
    pub folder: PathBuf,
    pub follows_edits: bool,
}

pub struct Drafter {
    subject: Subject,
    /// The index's newest snapshot, and the stamp of its manifest.
    published: Option<(Arc<Snapshot>, Option<String>)>,
    scratch: Option<Scratch>,
    /// It starts from `published`.
    draft: Option<(Job, Arc<Snapshot>)>,
}

struct Scratch {
    overlay: Overlay,
    /// The files of earlier drafts, each with when it was replaced.
    replaced: VecDeque<(Instant, HashSet<String>)>,
    folder: TempDir,
    /// It tells other processes that the folder is in use.
    _lock: File,
}

impl Drafter {
    pub fn new(subject: Subject) -> Self {
        Self { subject, published: None, scratch: None, draft: None }
    }

    /// With every edit that was saved before the call. It is the same snapshot as last time if nothing has changed.
    pub fn current(&mut self) -> Result<Arc<Snapshot>> {
        let mut attempts = 1;
        loop {
            match self.catch_up() {
                Err(error) if attempts < ATTEMPTS && matches!(error.kind, ErrorKind::Failed | ErrorKind::Damaged) => {
                    attempts += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn catch_up(&mut self) -> Result<Arc<Snapshot>> {
        let published = self.newest_published()?;
        let is_followed = |state: &SourceState| self.subject.follows_edits && has_work_tree(&published, state);
        if !published.manifest.sources.iter().any(is_followed) {
            return Ok(published);
        }
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            absent => absent.insert(Scratch::new(&published.store)?),
        };
        let (job, last) = match &mut self.draft {
            Some(draft) => draft,
            absent => {
                let commit_of = |state| if is_followed(state) { None } else { overlay::indexed_commit(state) };
                let job = overlay::job_at(&published, commit_of);
                let job =
                    job.map_err(|error| error.about("cannot index the work tree, which --no-worktree would skip"))?;
                absent.insert((job, published.clone()))
            }
        };
        if let Some(mut manifest) = scratch.overlay.next(job, &last.manifest, !last.is_draft, &Silent)? {
            manifest.snapshot = published.manifest.snapshot;
            let mut next = Snapshot::new(scratch.overlay.store.clone(), published.head.clone(), manifest);
            next.is_draft = true;
            scratch.replace(last, &next);
            *last = Arc::new(next);
        }
        Ok(last.clone())
    }

    /// A newer one voids the draft, whose files its writer is free to remove.
    fn newest_published(&mut self) -> Result<Arc<Snapshot>> {
        let Subject { index, head, .. } = &self.subject;
        if let Some((known, stamp)) = &mut self.published
            && let Some(now) = known.store.stamp(head)?
        {
            if stamp.as_ref() != Some(&now) {
                if let Some(newer) = known.newer()? {
                    *known = Arc::new(newer);
                    if let (Some(scratch), Some((_, draft))) = (&mut self.scratch, self.draft.take()) {
                        scratch.replace(&draft, known);
                    }
                }
                *stamp = Some(now);
            }
            return Ok(known.clone());
        }
        self.draft = None;
        self.scratch = None;
        build_if_absent(&self.subject)?;
        let first = Arc::new(Snapshot::open(index, head)?);
        self.published = Some((first.clone(), None));
        Ok(first)
    }
}

/// A source that is pinned to a revision stays there.
fn has_work_tree(snapshot: &Snapshot, state: &SourceState) -> bool {
    state.rev.is_none() && snapshot.locate(state, false).is_ok_and(|source| source.work_tree().is_some())
}

/// As `dendra index` would. If another process is doing so, this waits for it.
fn build_if_absent(Subject { index, head, folder, .. }: &Subject) -> Result<()> {
    loop {
        let store = Store::new(index, 0);
        if store.is_in_bucket() || head.name().is_some() || !store.heads()?.is_empty() {
            return Ok(());
        }
        let source = Source::locate(folder, false)?;
        if source.kind == SourceKind::Folder {
            let cause = format!("there is no index, and {} is in no git repository", folder.display());
            return Err(Error::not_found(cause).hint("start the server in a repository, or run `dendra index PATH`"));
        }
        let request = Request { sources: vec![source.root], ..Request::default() };
        match Indexer::open(index, &request, Resources::default()) {
            Ok(mut indexer) => return indexer.update(head, &Silent).map(drop),
            Err(error) if error.kind == ErrorKind::Unavailable => std::thread::sleep(PAUSE),
            Err(error) => return Err(error),
        }
    }
}

impl Scratch {
    fn new(index: &Arc<Store>) -> Result<Self> {
        let parent = crate::runtime::cache_dir().join("drafts");
        std::fs::create_dir_all(&parent).doing("create", &parent)?;
        remove_abandoned(&parent);
        let folder = tempfile::tempdir_in(&parent).doing("write in", &parent)?;
        // It gets its name once it is locked, or another process might take the folder for abandoned.
        let lock = tempfile::NamedTempFile::new_in(&folder).doing("write in", folder.path())?;
        lock.as_file().lock().doing("lock", lock.path())?;
        let lock = lock.persist(folder.path().join(LOCK)).map_err(Error::wrap)?;
        Ok(Self { overlay: Overlay::new(folder.path(), index)?, replaced: VecDeque::new(), folder, _lock: lock })
    }

    /// Removes the files that only drafts of long ago had.
    fn replace(&mut self, old: &Snapshot, new: &Snapshot) {
        let names = |snapshot: &Snapshot| snapshot.manifest.objects().map(|it| it.name.to_string()).collect();
        let mut in_old: HashSet<String> = names(old);
        let in_new: HashSet<String> = names(new);
        in_old.retain(|name| !in_new.contains(name));
        self.replaced.push_back((Instant::now(), in_old));
        while let Some((_, expired)) = self.replaced.pop_front_if(|(since, _)| since.elapsed() > GRACE) {
            for name in expired {
                if !in_new.contains(&name) && self.replaced.iter().all(|(_, names)| !names.contains(&name)) {
                    let _ = std::fs::remove_file(self.folder.path().join(POOL).join(name));
                }
            }
        }
    }
}

/// A server is usually killed, and so cannot clear up after itself.
fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        if File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
