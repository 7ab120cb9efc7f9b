//! The pipeline file: what to index, within which limits, and with which models.
//!
//! Values are checked as they are deserialised, so that every mistake is reported with its line.

mod models;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::facts::StoredPath;
pub use models::*;

const BUILT_IN: [(&str, &str); 4] = [
    ("behaviour", include_str!("../../pipelines/behaviour.toml")),
    ("default", include_str!("../../pipelines/default.toml")),
    ("papers", include_str!("../../pipelines/papers.toml")),
    ("transformer", include_str!("../../pipelines/transformer.toml")),
];

/// A dendra pipeline. Whatever is left out has the value shown in pipelines/default.toml.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    /// What to index when the command line names nothing.
    pub sources: Vec<SourceSettings>,
    pub files: Files,
    pub limits: Limits,
    pub resolution: Resolution,
    pub training: Training,
    /// The embeddings to compute, by the name they have in the `embeddings` table.
    #[serde(deserialize_with = "by_name")]
    pub embeddings: BTreeMap<String, EmbeddingSettings>,
    /// The networks to run, by the name they have in the `activations` and `neurons` tables.
    #[serde(deserialize_with = "by_name")]
    pub networks: BTreeMap<String, NetworkSettings>,
    /// The folder of the tag files. By default, `tags` in the index.
    pub tags: Option<PathBuf>,
    pub retention: Retention,
    pub remotes: Remotes,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            files: Files::default(),
            limits: Limits::default(),
            resolution: Resolution::default(),
            training: Training::default(),
            embeddings: [("blend".into(), EmbeddingSettings::Blend(BlendSettings::default()))].into(),
            networks: [
                ("behaviour".into(), NetworkSettings::Behaviour(BehaviourSettings::default())),
                ("sparse".into(), NetworkSettings::Sparse(SparseSettings::default())),
            ]
            .into(),
            tags: None,
            retention: Retention::default(),
            remotes: Remotes::default(),
        }
    }
}

impl Pipeline {
    pub fn is_built_in(name: &Path) -> bool {
        BUILT_IN.iter().any(|(built_in, _)| name == Path::new(built_in))
    }

    pub fn load(name_or_file: &Path) -> Result<Self> {
        if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| name_or_file == Path::new(name)) {
            return Self::parse(text, Path::new(name));
        }
        let bytes = std::fs::read(name_or_file).doing("read the pipeline", name_or_file).map_err(|error| {
            error.hint(format!(
                "give a TOML file, or a built-in pipeline: {}",
                BUILT_IN.map(|(name, _)| name).join(", ")
            ))
        })?;
        let mut pipeline = Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, name_or_file)?;
        let folder = name_or_file.parent().unwrap_or(Path::new(""));
        let local_sources =
            pipeline.sources.iter_mut().map(|source| &mut source.location).filter(|location| !is_url(location));
        let Resolution { classpath, jdk, .. } = &mut pipeline.resolution;
        for path in local_sources.chain(classpath).chain(jdk).chain(&mut pipeline.tags) {
            *path = folder.join(&path);
        }
        for settings in pipeline.embeddings.values_mut() {
            if let EmbeddingSettings::Onnx(encoder) = settings {
                encoder.folder = folder.into();
            }
        }
        for settings in pipeline.networks.values_mut() {
            if let NetworkSettings::Onnx(foreign) = settings {
                foreign.folder = folder.into();
            }
        }
        Ok(pipeline)
    }

    fn parse(text: &str, file: &Path) -> Result<Self> {
        let mistake = |offset: usize, message: &str| mistake_at(file, text, offset, message);
        let positions: Positions = toml::from_str(text).unwrap_or_default();
        let mut pipeline: Self = toml::from_str(text).map_err(|error| {
            let anywhere = (error.span().map_or(0, |span| span.start), error.message().into());
            let (offset, message) = positions.mistake().unwrap_or(anywhere);
            mistake(offset, &message).hint("every key is described in docs/pipeline.md")
        })?;
        // A default network, which has no place in the file, goes when its embedding does, or when they all do.
        let embeddings = &pipeline.embeddings;
        let has_input = |network: &NetworkSettings| network.embedding().is_none_or(|it| embeddings.contains_key(it));
        if positions.networks.is_none() {
            pipeline.networks.retain(|_, network| has_input(network) && !embeddings.is_empty());
        }
        if let Some((name, network)) = pipeline.networks.iter().find(|(_, network)| !has_input(network)) {
            let wanted = network.embedding().unwrap_or_default();
            let message = format!("the network `{name}` reads the embedding `{wanted}`, which the pipeline lacks");
            let offset = positions.of_input(name).unwrap_or_default();
            return Err(mistake(offset, &message).hint(format!("add [embeddings.{wanted}]")));
        }
        Ok(pipeline)
    }
}

/// A mistake in a file that the user wrote.
pub fn mistake_at(file: &Path, text: &str, offset: usize, message: &str) -> Error {
    let line = text.as_bytes()[..offset.min(text.len())].iter().filter(|&&byte| byte == b'\n').count() + 1;
    Error::new(format!("{}, line {line}: {message}", file.display()))
}

/// Whether git would read this as a remote: `scheme://...`, or `host:path` with no slash before the colon.
pub fn is_url(location: &Path) -> bool {
    let host = location.to_str().and_then(|text| text.split_once(':')).map(|(host, _)| host);
    host.is_some_and(|host| host.len() > 1 && !host.contains(['/', '\\'])) && !location.exists()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceSettings {
    /// A git repository, a folder inside one, a URL, or a plain folder.
    pub location: PathBuf,
    /// The value of the `repo` column. By default, the name of the repository's folder.
    pub name: Option<String>,
    /// A branch, tag or commit. By default, HEAD.
    pub rev: Option<String>,
    /// Index the files on disk, committed or not.
    #[serde(default)]
    pub worktree: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// A Java file is indexed only if its path matches one of these.
    pub include: Vec<Glob>,
    /// A Java file is not indexed if its path matches one of these.
    pub exclude: Vec<Glob>,
    /// The encoding of files that have no byte order mark and whose build declares none, as a WHATWG label.
    #[schemars(with = "String")]
    pub encoding: TextEncoding,
}

impl Default for Files {
    fn default() -> Self {
        Self { include: vec![Glob("**".into())], exclude: Vec::new(), encoding: TextEncoding(encoding_rs::UTF_8) }
    }
}

impl Files {
    pub fn filter(&self) -> Result<FileFilter> {
        let set =
            |globs: &[Glob]| GlobSet::new(globs.iter().filter_map(|glob| compile(&glob.0).ok())).map_err(Error::new);
        Ok(FileFilter { include: set(&self.include)?, exclude: set(&self.exclude)? })
    }
}

pub struct FileFilter {
    include: GlobSet,
    exclude: GlobSet,
}

impl FileFilter {
    pub fn allows(&self, path: &str) -> bool {
        // A glob that names a folder covers what is in it.
        let matches =
            |set: &GlobSet| set.is_match(path) || path.match_indices('/').any(|(at, _)| set.is_match(&path[..at]));
        matches(&self.include) && !matches(&self.exclude)
    }
}

/// A glob over paths from the repository's root. `*` stays within a folder, and `**` crosses folders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Glob(String);

impl TryFrom<String> for Glob {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        compile(&text).map(|_| Self(text))
    }
}

fn compile(glob: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(glob.trim_start_matches("./").trim_matches('/')).literal_separator(true).build()
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TextEncoding(pub &'static Encoding);

impl TryFrom<String> for TextEncoding {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        encoding
            .map(Self)
            .ok_or_else(|| format!("unknown encoding `{label}`, expected a label such as `latin1` or `gbk`"))
    }
}

impl From<TextEncoding> for String {
    fn from(encoding: TextEncoding) -> Self {
        encoding.0.name().into()
    }
}

/// A file past a limit is refused, and `files.problem` says so.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The largest file to index, in bytes.
    pub file_bytes: Within<1, { 1 << 30 }>,
    /// The work that the parser may spend for each byte of a file. Ordinary code needs under 10.
    pub parse_work: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: Within(16 << 20), parse_work: 100 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resolution {
    /// Jars and class folders that every module sees.
    pub classpath: Vec<PathBuf>,
    /// Whether to look for declared dependencies in the local Maven and Gradle caches.
    pub local_caches: bool,
    /// Whether to use the generated sources and the classes that a build has left in `target` or `build`.
    pub build_outputs: bool,
    /// The JDK's folder. By default, the one that the index was made with, JAVA_HOME or the `java` on the PATH.
    pub jdk: Option<PathBuf>,
    /// What the index was made with, which is kept where the pipeline does not choose.
    #[serde(skip)]
    pub remembered: Toolchain,
}

/// The folders that a run found by looking around its machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    pub jdk: Option<StoredPath>,
    pub maven_repository: Option<StoredPath>,
    pub gradle_cache: Option<StoredPath>,
}

impl Default for Resolution {
    fn default() -> Self {
        Self {
            classpath: Vec::new(),
            local_caches: true,
            build_outputs: true,
            jdk: None,
            remembered: Toolchain::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// Models are trained once the sources hold this many methods.
    pub min_methods: Within<1, 1_000_000>,
    /// The most methods to train on.
    pub max_methods: Within<1, 1_000_000>,
    /// The same seed and sources give the same models.
    pub seed: u32,
}

impl Default for Training {
    fn default() -> Self {
        Self { min_methods: Within(200), max_methods: Within(25_000), seed: 1 }
    }
}

/// What happens to the files of a replaced snapshot, which readers may still have open.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How long they stay.
    pub minutes: u32,
    /// The most space that they may take. The oldest go first.
    pub mebibytes: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { minutes: 60, mebibytes: 1024 }
    }
}

/// How sources that are URLs are fetched.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Remotes {
    /// How often `watch` fetches. After a failure it waits twice as long each time, up to 16 times this.
    pub poll_seconds: Within<1, 86_400>,
    /// How long one fetch may take.
    pub timeout_seconds: Within<1, 86_400>,
}

impl Default for Remotes {
    fn default() -> Self {
        Self { poll_seconds: Within(30), timeout_seconds: Within(1800) }
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub struct Within<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> TryFrom<i64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(value: i64) -> Result<Self, String> {
        let within = usize::try_from(value).ok().filter(|value| (MIN..=MAX).contains(value));
        within.map(Self).ok_or_else(|| format!("invalid value {value}, expected {MIN} to {MAX}"))
    }
}

impl<const MIN: usize, const MAX: usize> From<Within<MIN, MAX>> for i64 {
    fn from(value: Within<MIN, MAX>) -> Self {
        value.0 as i64
    }
}

impl<const MIN: usize, const MAX: usize> JsonSchema for Within<MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Within{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mistake(text: &str) -> String {
        Pipeline::parse(text, Path::new("p.toml")).unwrap_err().cause
    }

    #[test]
    fn the_default_file_states_the_defaults() {
        assert_eq!(Pipeline::load(Path::new("default")).unwrap(), Pipeline::default());
    }

    #[test]
    fn mistakes_are_reported_with_their_line() {
        for (text, expected) in [
            ("\n[limits]\nfile_size = 3", "line 3: unknown field `file_size`"),
            ("[networks.a]\n\nactive = 0", "line 3: invalid value 0, expected 1 to 64"),
            ("[files]\nencoding = 'klingon'", "line 2: unknown encoding `klingon`"),
            ("[files]\nexclude = ['a[']", "line 2: error parsing glob"),
            ("[embeddings.a]\nkind = 'bland'", "line 2: unknown variant `bland`"),
            ("[networks.a]\n\n\nembedding = 'b'", "line 4: the network `a` reads the embedding `b`"),
            ("[embeddings.a]\nkind = 'code2vec'\n\nwindow = 3", "line 4: unknown field `window`"),
            ("[[sources]]\nlocation = 3", "line 2: invalid type"),
        ] {
            assert!(mistake(text).contains(expected), "{}", mistake(text));
        }
    }

    #[test]
    fn no_embeddings_means_no_default_network() {
        assert!(Pipeline::parse("[embeddings]", Path::new("p.toml")).unwrap().networks.is_empty());
    }

    #[test]
    fn a_glob_that_names_a_folder_covers_its_files() {
        let files = Pipeline::parse("[files]\nexclude = ['gen/', '**/*Test.java']", Path::new("p.toml")).unwrap().files;
        let allowed = ["gen/a/A.java", "a/gen/A.java", "a/ATest.java"].map(|path| files.filter().unwrap().allows(path));
        assert_eq!(allowed, [false, true, false]);
    }
}
