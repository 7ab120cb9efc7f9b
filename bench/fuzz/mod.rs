//! Feeds mutated inputs to everything that dendra parses or walks itself. The tests run it too, briefly.

mod readers;

use std::path::Path;
use std::sync::Arc;

use dendra::complete::model::RankerModel;
use dendra::embed::{Embedder, FeatureReader, Input};
use dendra::error::Result;
use dendra::facts::FilePath;
use dendra::java::Extractor;
use dendra::java::structure::Spelled;
use dendra::neurons::Network;
use dendra::progress::Silent;
use dendra::query::editor::navigate::Navigator;
use dendra::query::editor::sources::Source;
use dendra::query::review::dismissed::Dismissed;
use dendra::query::{Choice, Kinds, Service, Snapshot, Window, Workspace};
use dendra::store::{Head, Store};
use dendra::tables::FileRow;
use dendra::tables::read::methods;
use fastrand::Rng;

pub const TARGETS: [&str; 13] = [
    "source",
    "cursor",
    "class",
    "query",
    "manifest",
    "model",
    "report",
    "pattern",
    "edit",
    "build",
    "tag",
    "frames",
    "dismissed",
];

const PIECES: [&str; 44] = [
    "{",
    "}",
    "(",
    ")",
    "<",
    ">",
    "[",
    "]",
    ".",
    "::",
    "->",
    ",",
    ";",
    "?",
    ":",
    "\"",
    "'",
    "\"\"\"",
    "/*",
    "//",
    "\\u",
    "@",
    "\n",
    "\r",
    " new ",
    " class ",
    " extends ",
    " super",
    " this",
    " var ",
    " switch ",
    " case ",
    " record ",
    " enum ",
    "...",
    "é",
    "𝒳",
    "\0",
    "-",
    "*",
    "0",
    "99999999999",
    "null",
    "[]",
];
const QUERIES: [&str; 3] = [
    "read the \"next line\" path:src/**/*.java -type:a.B$C complexity:2..9",
    "calls:java.util.List#add(E) neuron:0:1 test:no İstanbul getHTTP2_x",
    "new a.b.Map<K, V[]>#put(final int... x) A.java:12",
];
const CLASSES: [&str; 4] =
    ["java.util.Map", "java.util.stream.Collectors", "java.lang.Enum", "java.util.HashMap$TreeNode"];

pub struct Fuzzer {
    service: Service,
    workspace: Workspace,
    files: Vec<FilePath>,
    scratch: tempfile::TempDir,
}

impl Fuzzer {
    /// The index must have models and a JDK.
    pub fn new(index: &Path) -> Self {
        let snapshot = Arc::new(Snapshot::open(index, &Head::default()).unwrap());
        let rows = snapshot.manifest.files_of("files").flat_map(|it| snapshot.store.read::<FileRow>(Some(it)).unwrap());
        let files =
            rows.filter(|it| (1..600).contains(&it.lines)).map(|it| FilePath::new(&it.repo, &it.path)).collect();
        let scratch = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(snapshot.store.dir().join("objects"), scratch.path().join("objects")).unwrap();
        let service = Service::new(snapshot.clone(), None, RankerModel::built_in(), &Silent).unwrap();
        Self { service, workspace: Workspace::new(snapshot, None).unwrap(), files, scratch }
    }

    /// Bad input may be refused. A panic, whether or not dendra contains it, is a finding.
    pub fn try_one(&self, target: &str, seed: u64) -> Result<(), String> {
        let outcome = dendra::error::contain_panic(|| self.feed(target, &mut Rng::with_seed(seed)))?;
        outcome.err().filter(|error| error.cause.contains("internal error")).map_or(Ok(()), |error| Err(error.cause))
    }

    fn feed(&self, target: &str, rng: &mut Rng) -> Result<()> {
        let snapshot = self.service.snapshot();
        let file = rng.choice(&self.files).unwrap();
        let text =
            |seed: &str, rng: &mut Rng| String::from_utf8_lossy(&mutate(seed.as_bytes(), true, rng)).into_owned();
        let mut extractor = Extractor::new(encoding_rs::UTF_8, Default::default());
        match target {
            "source" => {
                let bytes = mutate(self.workspace.indexed_text(file)?.unwrap().as_bytes(), true, rng);
                let sites = extractor.extract(file, &Default::default(), &bytes, |it| {
                    for method in &it.methods {
                        FeatureReader::default().read(method);
                    }
                    it.code
                        .sites
                        .iter()
                        .map(|site| (site.position.line as usize, site.position.col as usize))
                        .collect::<Vec<_>>()
                });
                // Asking what one call stands for resolves the whole file.
                let text = dendra::java::unify_line_endings(&String::from_utf8_lossy(&bytes)).to_string();
                let offset =
                    rng.choice(sites).and_then(|(line, col)| dendra::complete::buffer::offset_of(&text, line, col));
                let current = Source { path: Default::default(), file: file.clone(), text: text.into() };
                let navigator = Navigator { workspace: &self.workspace, current, unsaved: Vec::new() };
                navigator.meanings()?.at(offset.unwrap_or(0)).map(|it| navigator.symbol(&it.meaning)).transpose()?;
                for declared in navigator.workspace.declarations(&navigator.current)?.iter() {
                    dendra::java::header::of_method(&navigator.current.text[declared.whole.clone()]);
                    assert!(navigator.current.text.get(declared.name.clone()).is_some());
                }
            }
            "cursor" => {
                let text = text(&self.workspace.indexed_text(file)?.unwrap(), rng);
                let (line, content) = rng.choice(text.lines().enumerate().collect::<Vec<_>>()).unwrap_or_default();
                let col = rng.usize(..=content.len()) + 1;
                self.service.complete(&file.path, Some(text), [line + 1, col], Choice::learned(Kinds::All, 10))?;
            }
            "class" => {
                let project = snapshot.store.project(&snapshot.manifest)?;
                let jdk = dendra::classfile::Archive::open(project.jars[0].path.as_ref()).unwrap();
                let _ = dendra::classfile::outline(&mutate(
                    &jdk.class(rng.choice(CLASSES).unwrap()).unwrap().unwrap(),
                    false,
                    rng,
                ));
            }
            "query" => {
                let query = text(rng.choice(QUERIES).unwrap(), rng);
                let _ = methods::find_all(snapshot, &query);
                self.service.searcher.search(
                    &query,
                    Window { offset: rng.usize(..2) * 130, limit: rng.usize(..5) },
                    None,
                )?;
            }
            "report" => readers::report(&self.service, &text(readers::REPORT, rng))?,
            "pattern" => {
                readers::pattern(&self.service, &text(rng.choice(readers::PATTERNS).unwrap(), rng), rng.bool())?;
            }
            "edit" => {
                let old = self.workspace.indexed_text(file)?.unwrap();
                readers::edit(file, &old, &text(&old, rng));
            }
            "build" => readers::build(rng.usize(..), |seed| text(seed, rng))?,
            "tag" => readers::tag(self.scratch.path(), &text(readers::TAG, rng))?,
            "frames" => readers::frames(&mutate(readers::FRAMES.as_bytes(), true, rng)),
            "dismissed" => drop(Dismissed::parse(&text(readers::DISMISSED, rng))?),
            "manifest" => {
                let bytes = std::fs::read(snapshot.store.dir().join("manifest.json")).unwrap();
                std::fs::write(self.scratch.path().join("manifest.json"), mutate(&bytes, false, rng)).unwrap();
                let mutant = Snapshot::open(self.scratch.path(), &Head::default())?;
                let _ = (
                    mutant.status(),
                    mutant.store.views(&mutant.manifest, &dendra::tables::catalog().views(), None),
                    dendra::models::pack::models_in(&Store::new(self.scratch.path(), 0)),
                );
                let _ = (
                    mutant.ranked_neurons(None, dendra::query::Ranking::Entropy),
                    methods::find_all(&mutant, &format!("{}:30", file.path)),
                );
                mutant.store.load_models(&mutant.manifest.models)?;
            }
            _ => feed_model(snapshot, file, &mut extractor, rng)?,
        }
        Ok(())
    }
}

fn feed_model(snapshot: &Snapshot, file: &FilePath, extractor: &mut Extractor, rng: &mut Rng) -> Result<()> {
    // Most of a model is numbers, and its structure is in the header and in the last tensors.
    let mut bytes =
        snapshot.store.bytes(&rng.choice(snapshot.manifest.models.all().collect::<Vec<_>>()).unwrap().object)?.to_vec();
    let length = bytes.len();
    let reach = bytes.len().min(1500);
    let part = &mut bytes[if rng.bool() { 0..reach } else { length - reach..length }];
    let mutated = mutate(part, false, rng);
    part.copy_from_slice(&mutated);
    if let Ok(network) = Network::from_bytes(&bytes) {
        if let Some(behaviours) = network.behaviours() {
            let source = "int size() { if (items == null) { items = load(); } return items.size(); }";
            extractor.extract_member(source, |it| behaviours.encoder().activate(&Spelled::read(it.syntax).structure));
        } else {
            network.activate(&vec![0.5; network.inputs()])?;
        }
    }
    if let Ok(model) = Embedder::from_bytes(&bytes) {
        let read =
            |it: dendra::java::Extracted| Input::read(&model.settings, &it.methods[0], &mut FeatureReader::default());
        model.embed(&extractor.extract_text(
            file,
            &Default::default(),
            "class A { int size() { return items.size(); } }",
            read,
        ))?;
    }
    Ok(())
}

/// Unless `may_resize`, bytes are only overwritten, so that lengths and offsets mostly still hold.
fn mutate(seed: &[u8], may_resize: bool, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..1 << rng.usize(..if may_resize { 5 } else { 3 }) {
        let span = |rng: &mut Rng, length: usize| {
            let start = rng.usize(..=length);
            start..length.min(start + (rng.usize(..400) >> rng.usize(..8)))
        };
        let here = span(rng, bytes.len());
        let there = span(rng, bytes.len());
        let (place, new) = match rng.usize(if may_resize { 0 } else { 5 }..8) {
            0 => (here, Vec::new()),
            1 => (here, bytes[there].to_vec()),
            2 | 3 => (here.start..here.start, rng.choice(PIECES).unwrap().into()),
            4 => {
                (here.start..here.start, bytes[here.start..here.end.min(here.start + 12)].repeat(1 << rng.usize(..10)))
            }
            _ if here.start == bytes.len() => continue,
            5 => (here.start..here.start + 1, vec![rng.u8(..)]),
            6 => (here.start..here.start + 1, vec![rng.choice(*b"0129<>;:[LT.*+").unwrap()]),
            _ => (here.start..here.start + 1, vec![bytes[here.start] ^ 1 << rng.usize(..8)]),
        };
        bytes.splice(place, new);
    }
    bytes
}
