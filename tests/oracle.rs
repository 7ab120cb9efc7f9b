//! What every table should hold, worked out by plain loops over the pure functions.
//!
//! There is no dataflow here, and no shards, changes or caches. Each file is resolved by itself, and each method goes
//! through the models by itself.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use dendra::embed::{FeatureReader, Input};
use dendra::facts::{FilePath, MethodId};
use dendra::java::Extractor;
use dendra::project::{Libraries, Project, SourceRoot};
use dendra::query::Snapshot;
use dendra::resolve::{Sources, Unit, World, resolve_files};
use dendra::store::{Loaded, Table};
use dendra::tables::kinds::*;
use dendra::tables::{ActivationRow, StructureRow};

/// Checks each table that is registered with it against the snapshot.
pub struct Oracle<'s> {
    snapshot: &'s Snapshot,
    models: Loaded,
    java: BTreeMap<FilePath, String>,
    resolved: Vec<ResolvedFile>,
    outputs: Vec<(MethodId, Outputs)>,
    /// Each a `Vec` of the rows of one table or part.
    tables: BTreeMap<String, Box<dyn Any>>,
    pub checked: Vec<&'static str>,
}

struct AllUnits(Vec<Arc<Unit>>);

impl Sources for AllUnits {
    fn declaring(&self, binary_name: &str, _: &SourceRoot) -> Vec<Arc<Unit>> {
        self.0.iter().filter(|unit| unit.top_level(binary_name).is_some()).cloned().collect()
    }
}

impl<'s> Oracle<'s> {
    /// `files` are those of the snapshot's one source. Only its models, tags and settings are taken from the snapshot.
    pub fn new(snapshot: &'s Snapshot, files: &BTreeMap<String, String>) -> Self {
        let repo = &snapshot.manifest.sources[0].name;
        let files = files.iter().map(|(path, text)| (FilePath::new(repo, path), text.clone()));
        let (java, build_files): (BTreeMap<_, _>, _) = files.partition(|(file, _)| dendra::git::is_source(&file.path));
        let models = snapshot.store.load_models(&snapshot.manifest.models).unwrap();

        let mut units = Vec::new();
        let mut codes = Vec::new();
        let mut outputs = Vec::new();
        parse_all(&java, |file| {
            for method in &file.methods {
                outputs.push((method.id, apply_models(&models, method)));
            }
            if !file.unit.outline.types.is_empty() {
                units.push(Arc::new(file.unit));
                codes.push(file.code);
            }
        });

        let settings = snapshot.pipeline().unwrap().resolution;
        let stored = snapshot.store.project(&snapshot.manifest).unwrap();
        let project = Project::discover(&build_files, &stored.work_trees, &settings, &stored);
        let sources = AllUnits(units.clone());
        let world = World { sources: &sources, project: &project.unwrap(), libraries: &Libraries::default() };
        let mut resolved = Vec::new();
        for file in units.into_iter().zip(codes) {
            let result = resolve_files(world, std::slice::from_ref(&file)).remove(0);
            resolved.push(ResolvedFile { unit: file.0, code: file.1, resolved: result });
        }
        Self { snapshot, models, java, resolved, outputs, tables: BTreeMap::new(), checked: Vec::new() }
    }

    fn stored<T: Table>(&self) -> Vec<T> {
        let files = self.snapshot.manifest.files_of(T::INFO.name);
        files.flat_map(|file| self.snapshot.store.read::<T>(Some(file)).unwrap()).collect()
    }

    fn compare<T: Table>(&mut self, stored: &[T], expected: &[T]) {
        let sorted = |rows: &[T]| {
            let mut lines: Vec<String> = rows.iter().map(|row| serde_json::to_string(row).unwrap()).collect();
            lines.sort();
            lines
        };
        assert_eq!(sorted(stored), sorted(expected), "the table {}", T::INFO.name);
        self.checked.push(T::INFO.name);
    }

    fn check_and_keep<T: Table>(&mut self, expected: Vec<T>) {
        self.compare(&self.stored(), &expected);
        self.tables.insert(T::INFO.name.into(), Box::new(expected));
    }

    /// In order.
    fn totals<T: Aggregate>(&self) -> Vec<T> {
        let repo = &self.snapshot.manifest.sources[0].name;
        let mut counter = T::Counter::default();
        for table in self.tables.values() {
            T::count(&Rows { repo, models: &self.models, rows: &**table }, 1, &mut counter).unwrap();
        }
        let mut rows = Vec::new();
        for (fact, count) in counter {
            T::rows(fact, count, &mut rows);
        }
        let mut sums = BTreeMap::<T, i64>::new();
        for mut row in rows {
            let count = std::mem::take(row.count_mut());
            *sums.entry(row).or_default() += count;
        }
        let mut totals = Vec::new();
        for (mut row, sum) in sums {
            *row.count_mut() = sum;
            totals.push(row);
        }
        totals
    }
}

fn parse_all(java: &BTreeMap<FilePath, String>, mut consume: impl FnMut(ParsedFile)) {
    for (file, text) in java {
        let blob = git2::Oid::hash_object(git2::ObjectType::Blob, text.as_bytes()).unwrap().to_string();
        Extractor::for_text().extract(file, &Default::default(), text.as_bytes(), |extracted| {
            consume(ParsedFile::new(file, &blob, extracted));
        });
    }
}

fn apply_models(models: &Loaded, method: &dendra::java::Method) -> Outputs {
    let mut outputs = Outputs::blank(models);
    for (position, embedding) in models.embeddings.iter().enumerate() {
        let input = Input::read(&embedding.model.settings, method, &mut FeatureReader::default());
        outputs.vectors[position] = Some(embedding.model.embed(&input).unwrap());
    }
    outputs.structure = Some(StructureRow::pack(method));
    for (position, network) in models.networks.iter().enumerate() {
        outputs.activations[position] = ActivationRow::activate(models, network, &[&outputs]).unwrap().pop();
    }
    outputs
}

impl OtherTables for Oracle<'_> {
    fn read<T: Table>(&self, part: &str, _: &[&str]) -> dendra::error::Result<Vec<T>> {
        Ok(self.tables[part].downcast_ref::<Vec<T>>().unwrap().clone())
    }
}

impl Registry for Oracle<'_> {
    fn parsed<T: FromParsedFile>(&mut self) {
        let mut rows = Vec::new();
        parse_all(&self.java, |file| T::rows(&file, &mut rows));
        self.check_and_keep(rows);
    }

    fn resolved<T: FromResolvedFile>(&mut self) {
        let mut rows = Vec::new();
        for file in &self.resolved {
            T::rows(file, &mut rows);
        }
        self.check_and_keep(rows);
    }

    fn modelled<T: FromModels>(&mut self) {
        let manifest = &self.snapshot.manifest;
        let mut all = Vec::new();
        for part in T::parts(manifest).unwrap().keys() {
            let methods = self.outputs.iter().map(|(id, outputs)| (*id, outputs)).collect();
            let rows = T::rows(part, &Modelled { models: &self.models, methods });
            all.extend_from_slice(&rows);
            self.tables.insert(part.to_string(), Box::new(rows));
        }
        self.compare(&self.stored(), &all);
    }

    fn derived<T: FromTables>(&mut self) {
        let expected = T::rows(self, &self.snapshot.manifest).unwrap();
        self.compare(&self.stored(), &expected);
    }

    fn aggregate<T: Aggregate>(&mut self) {
        let stored = self.snapshot.store.scan::<T>(self.snapshot.manifest.runs::<T>());
        self.compare(&stored.map(Result::unwrap).collect::<Vec<_>>(), &self.totals::<T>());
    }

    fn summary<T: Summary>(&mut self) {
        use dendra::store::Keyed;
        self.aggregate::<T::Of>();
        let totals = self.totals::<T::Of>();
        let digests = totals.chunk_by(|a, b| a.key() == b.key()).map(|rows| (rows[0].key(), T::digest(rows))).collect();
        self.check_and_keep(T::rows(&[], &digests, &self.snapshot.manifest, &self.models));
    }

    fn whole<T: Table>(&mut self) {}
}
