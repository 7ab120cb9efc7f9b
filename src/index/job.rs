//! A request for one head, completed by what the index remembers.

use std::path::{Path, PathBuf};

use super::recovery::{self, Start};
use super::request::Request;
use crate::error::{Error, IoContext, Result};
use crate::facts::fingerprint;
use crate::git::credentials::{self, without_credentials};
use crate::git::remote::Remote;
use crate::git::{Source, SourceKind};
use crate::models::Card;
use crate::pipeline::{Files, Limits, Pipeline, SourceSettings, is_url};
use crate::store::{Head, Manifest, Settings, Store, StoredPath};

/// Raised by any change to the parser or the resolver that gives a file other rows than before.
const ROW_LOGIC: u32 = 8;

/// One head's work.
pub struct Job {
    pub settings: Settings,
    /// With the settings applied.
    pub pipeline: Pipeline,
    pub keep_models: Option<PathBuf>,
    pub once: Once,
    /// The request was for another head, and this one is only refreshed.
    pub is_bystander: bool,
}

/// What applies to the next update only.
#[derive(Clone, Default)]
pub struct Once {
    pub models: Option<PathBuf>,
    pub retrain: bool,
    pub rebuild: bool,
    /// What made a rebuild necessary.
    pub damage: Option<String>,
    /// The last snapshot's tags stand, whatever their files now say.
    pub keep_tags: bool,
    /// A new process checks that the snapshot's files are still there.
    pub look_for_files: bool,
}

impl Job {
    /// Each head that the request covers, with its job and its last snapshot.
    pub fn for_heads(request: &Request, store: &Store) -> Result<Vec<(Head, Self, Option<Manifest>)>> {
        let head = request.head.clone().unwrap_or_default();
        let start = recovery::start_of(store, &head, request)?;
        let mut others = if request.head.is_none() { store.heads()? } else { Vec::new() };
        others.retain(|other| *other != head);

        let mut jobs = Vec::new();
        let is_new = matches!(start, Start::Nothing);
        // An index may have named heads only.
        if !is_new || others.is_empty() || !request.sources.is_empty() || request.pipeline.is_some() {
            let inherits = is_new && head.name().is_some();
            let inherited = if inherits { store.manifest(&Head::default())? } else { None };
            let (job, last) = Self::starting(request, start, inherited.unwrap_or_default().settings)?;
            jobs.push((head, job, last));
        }
        let as_it_stands =
            Request { rebuild: request.rebuild, keep_models: request.keep_models.clone(), ..Request::default() };
        for head in others {
            let start = recovery::start_of(store, &head, &Request::default())?;
            let (job, last) = Self::starting(&as_it_stands, start, Settings::default())?;
            jobs.push((head, Self { is_bystander: true, ..job }, last));
        }
        Ok(jobs)
    }

    fn starting(request: &Request, start: Start, if_new: Settings) -> Result<(Self, Option<Manifest>)> {
        Ok(match start {
            Start::Nothing => (Self::new(request, if_new)?, None),
            Start::Snapshot(last) => (Self::new(request, last.settings.clone())?, Some(last)),
            Start::Backup(backup, damage) => {
                let mut job = Self::new(request, backup.settings.clone())?;
                job.repair(&damage);
                (job, Some(backup))
            }
        })
    }

    /// Makes the next update a rebuild, and has it say why.
    pub fn repair(&mut self, damage: &Error) {
        self.once.rebuild = true;
        self.once.damage = Some(damage.cause.clone());
    }

    pub fn new(request: &Request, mut settings: Settings) -> Result<Self> {
        if let Some(name) = &request.pipeline {
            settings.pipeline = Some(if Pipeline::is_built_in(name) { name.clone().into() } else { absolute(name)? });
        }
        let mut pipeline = settings.load_pipeline()?;
        choose_sources(request, &mut settings, &mut pipeline)?;
        choose_libraries(request, &mut settings, &mut pipeline)?;
        if let Some(tags) = &request.tags {
            settings.tags = absolute_unless_empty(tags)?;
        }
        if let Some(dir) = &request.keep_models {
            Card::check_folder(dir)?;
        }
        let once = Once {
            models: request.models.clone(),
            retrain: request.retrain,
            rebuild: request.rebuild,
            look_for_files: true,
            ..Once::default()
        };
        Ok(Self { settings, pipeline, keep_models: request.keep_models.clone(), once, is_bystander: false })
    }

    /// A hash of all that a file's own rows depend on besides the file.
    pub fn recipe(&self) -> u64 {
        recipe(&self.pipeline.files, &self.pipeline.limits)
    }

    pub fn remotes<'j>(&'j self, store: &'j Store) -> impl Iterator<Item = Remote> + 'j {
        self.pipeline.sources.iter().filter_map(|source| remote(source, store))
    }
}

pub fn recipe(files: &Files, limits: &Limits) -> u64 {
    fingerprint(&(ROW_LOGIC, files, limits))
}

/// Puts the sources and their revision in the pipeline, and remembers them in the settings.
fn choose_sources(request: &Request, settings: &mut Settings, pipeline: &mut Pipeline) -> Result<()> {
    let names_sources = !request.sources.is_empty() || request.pipeline.is_some() && !pipeline.sources.is_empty();
    if names_sources {
        settings.sources.clear();
    }
    if names_sources || request.rev.is_some() || request.worktree {
        settings.rev.clone_from(&request.rev);
        settings.worktree = request.worktree;
    }

    let mut locations = request.sources.iter().map(|source| locate(source)).collect::<Result<Vec<_>>>()?;
    if locations.is_empty() {
        locations = settings.sources.iter().map(StoredPath::to_path).collect();
    }
    if locations.is_empty() && pipeline.sources.is_empty() {
        locations.push(current_repository()?);
    }
    let remembered = |location: &PathBuf| {
        if is_url(location) { without_credentials(&location.to_string_lossy()).into() } else { location.clone() }
    };
    settings.sources = locations.iter().map(remembered).map(StoredPath::from).collect();
    if !locations.is_empty() {
        let source = |location| SourceSettings { location, name: None, rev: None, worktree: false };
        pipeline.sources = locations.into_iter().map(source).collect();
    }

    for source in &mut pipeline.sources {
        let is_remote = is_url(&source.location);
        if is_remote {
            credentials::check(&source.location.to_string_lossy())?;
        }
        if settings.rev.is_some() || settings.worktree {
            source.rev.clone_from(&settings.rev);
            source.worktree = settings.worktree && !is_remote;
        }
    }
    Ok(())
}

/// The same for the JDK and the classpath.
fn choose_libraries(request: &Request, settings: &mut Settings, pipeline: &mut Pipeline) -> Result<()> {
    if let Some(classpath) = &request.classpath {
        let entries = classpath.iter().map(|entry| absolute(entry)).collect::<Result<Vec<_>>>()?;
        settings.classpath = (!entries.is_empty()).then_some(entries);
    }
    if let Some(jdk) = &request.jdk {
        settings.jdk = absolute_unless_empty(jdk)?;
        settings.toolchain.get_or_insert_default().jdk = None;
    }
    let resolution = &mut pipeline.resolution;
    if let Some(classpath) = &settings.classpath {
        resolution.classpath = classpath.iter().map(StoredPath::to_path).collect();
    }
    if let Some(jdk) = &settings.jdk {
        resolution.jdk = Some(jdk.to_path());
    }
    resolution.remembered = settings.toolchain.clone().unwrap_or_default();
    Ok(())
}

pub fn remote(source: &SourceSettings, store: &Store) -> Option<Remote> {
    is_url(&source.location).then(|| Remote::new(&source.location.to_string_lossy(), &store.mirrors()))
}

fn absolute(path: &Path) -> Result<StoredPath> {
    std::path::absolute(path).doing("find", path).map(StoredPath::from)
}

fn absolute_unless_empty(path: &Path) -> Result<Option<StoredPath>> {
    if path.as_os_str().is_empty() { Ok(None) } else { absolute(path).map(Some) }
}

fn locate(source: &Path) -> Result<PathBuf> {
    if is_url(source) {
        return Ok(source.into());
    }
    source
        .canonicalize()
        .doing("find the source", source)
        .map_err(|error| error.hint("give a git repository, a folder or a URL"))
}

fn current_repository() -> Result<PathBuf> {
    let source = Source::locate(Path::new("."), false)?;
    match source.kind {
        SourceKind::Folder => {
            Err(Error::usage("there is nothing to index yet").hint("name a source: `dendra index PATH_OR_URL`"))
        }
        _ => Ok(source.root),
    }
}
