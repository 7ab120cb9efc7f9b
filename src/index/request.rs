//! What the user asked for, completed by what the index remembers.

use std::path::{Path, PathBuf};

use super::recovery::{self, Start};
use crate::error::{Error, IoContext, Result};
use crate::git::credentials::{self, without_credentials};
use crate::git::remote::Remote;
use crate::git::{Source, SourceKind};
use crate::pipeline::{Pipeline, SourceSettings, is_url};
use crate::store::{Card, Head, Manifest, Settings, Store, StoredPath};

/// Whatever is left out stays as it was in the last run.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// By default the request is for the default head, and every other head is refreshed as it stands.
    pub head: Option<Head>,
    /// Naming sources also resets `rev` and `worktree`.
    pub sources: Vec<PathBuf>,
    pub rev: Option<String>,
    pub worktree: bool,
    pub pipeline: Option<PathBuf>,
    /// An empty list goes back to the pipeline's.
    pub classpath: Option<Vec<PathBuf>>,
    /// An empty path goes back to the pipeline's.
    pub jdk: Option<PathBuf>,
    /// The folder of the tag files. An empty path goes back to the pipeline's.
    pub tags: Option<PathBuf>,
    /// A pack or another index, whose models are taken instead of training.
    pub models: Option<PathBuf>,
    /// A pack that gets a copy of the models, and supplies those that the index lacks.
    pub keep_models: Option<PathBuf>,
    pub retrain: bool,
    /// Reuse nothing but the models.
    pub rebuild: bool,
}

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
        if let Some(pipeline) = &request.pipeline {
            settings.pipeline =
                Some(if Pipeline::is_built_in(pipeline) { pipeline.clone().into() } else { absolute(pipeline)? });
        }
        let mut pipeline = settings.load_pipeline()?;
        if request.pipeline.is_some() && !pipeline.sources.is_empty() || !request.sources.is_empty() {
            (settings.sources, settings.rev, settings.worktree) = (Vec::new(), None, false);
        }
        if request.rev.is_some() || request.worktree {
            (settings.rev, settings.worktree) = (request.rev.clone(), request.worktree);
        }
        if let Some(classpath) = &request.classpath {
            settings.classpath = Some(classpath.iter().map(|entry| absolute(entry)).collect::<Result<Vec<_>>>()?)
                .filter(|it| !it.is_empty());
        }
        if let Some(jdk) = &request.jdk {
            settings.jdk = (!jdk.as_os_str().is_empty()).then(|| absolute(jdk)).transpose()?;
            settings.toolchain.get_or_insert_default().jdk = None;
        }
        if let Some(tags) = &request.tags {
            settings.tags = (!tags.as_os_str().is_empty()).then(|| absolute(tags)).transpose()?;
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
            pipeline.sources = locations
                .into_iter()
                .map(|location| SourceSettings { location, name: None, rev: None, worktree: false })
                .collect();
        }
        for source in pipeline.sources.iter_mut().filter(|_| settings.rev.is_some() || settings.worktree) {
            (source.rev, source.worktree) = (settings.rev.clone(), settings.worktree && !is_url(&source.location));
        }
        if let Some(classpath) = &settings.classpath {
            pipeline.resolution.classpath = classpath.iter().map(StoredPath::to_path).collect();
        }
        pipeline.resolution.jdk = settings.jdk.as_ref().map(StoredPath::to_path).or(pipeline.resolution.jdk);
        pipeline.resolution.remembered = settings.toolchain.clone().unwrap_or_default();
        for source in pipeline.sources.iter().filter(|source| is_url(&source.location)) {
            credentials::check(&source.location.to_string_lossy())?;
        }
        request.keep_models.as_deref().map(Card::check_folder).transpose()?;
        Ok(Self {
            settings,
            pipeline,
            is_bystander: false,
            keep_models: request.keep_models.clone(),
            once: Once {
                models: request.models.clone(),
                retrain: request.retrain,
                rebuild: request.rebuild,
                damage: None,
                keep_tags: false,
                look_for_files: true,
            },
        })
    }

    pub fn remotes<'j>(&'j self, store: &'j Store) -> impl Iterator<Item = Remote> + 'j {
        self.pipeline.sources.iter().filter_map(|source| remote(source, store))
    }
}

pub fn remote(source: &SourceSettings, store: &Store) -> Option<Remote> {
    is_url(&source.location).then(|| Remote::new(&source.location.to_string_lossy(), &store.mirrors()))
}

fn absolute(path: &Path) -> Result<StoredPath> {
    std::path::absolute(path).doing("find", path).map(StoredPath::from)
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
