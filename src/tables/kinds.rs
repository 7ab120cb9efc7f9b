//! The kinds of table. Each is a trait of pure functions, which know nothing of shards, changes or threads.
//!
//! | Kind | Its rows are a function of | Example |
//! | --- | --- | --- |
//! | [`FromParsedFile`] | One file | `methods` |
//! | [`FromResolvedFile`] | One file, with its names resolved | `calls` |
//! | [`FromModels`] | Each method's vectors, structure and activations | `embeddings` |
//! | [`FromTables`] | Each method's rows in those tables | `tags` |
//! | [`Aggregate`] | Counts over the rows of those tables | `call_ngrams` |
//! | [`Summary`] | Each key's rows in an aggregate | `neurons` |

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use differential_dataflow::difference::Semigroup;
use differential_dataflow::{ExchangeData, VecCollection};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::facts::{Code, FilePath, Key, MethodId, Text};
use crate::java::{Extracted, Method};
use crate::neurons::Activation;
use crate::resolve::{Resolved, Unit};
use crate::store::{Blob, Keyed, Loaded, Manifest, Table, TableInfo};

/// Whatever needs to know of every table, with its type.
pub trait Registry {
    fn parsed<T: FromParsedFile>(&mut self);
    fn resolved<T: FromResolvedFile>(&mut self);
    fn modelled<T: FromModels>(&mut self);
    fn derived<T: FromTables>(&mut self);
    fn aggregate<T: Aggregate>(&mut self);
    /// Also adds the aggregate that it summarises.
    fn summary<T: Summary>(&mut self);
    /// A table that is written outside the dataflow, and that no rebuild could repeat.
    fn whole<T: Table>(&mut self);
}

/// A table in which each row belongs to one file.
pub trait PerFile: Table {
    /// Raise it when a file gets other rows than before. Existing indexes then compute the table again.
    const REVISION: u32 = 1;

    fn path(&self) -> &Text;
}

pub trait FromParsedFile: PerFile {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>);
}

/// All that one file says by itself. One that could not be read has only a problem.
pub struct ParsedFile<'t> {
    pub unit: Unit,
    pub blob: Text,
    pub lines: u32,
    pub is_generated: bool,
    pub problem: Option<String>,
    pub methods: Vec<Method<'t>>,
    pub code: Code,
    /// Of a file in another language, each with a line that has it.
    pub identifiers: BTreeMap<&'t str, u32>,
    pub declared: Vec<&'t str>,
}

impl<'t> ParsedFile<'t> {
    pub fn new(file: &FilePath, blob: &str, extracted: Extracted<'t>) -> Self {
        let Extracted { lines, is_generated, problem, outline, code, methods, identifiers, declared, .. } = extracted;
        Self {
            unit: Unit::new(file.clone(), outline),
            blob: blob.into(),
            lines,
            is_generated,
            problem,
            methods,
            code,
            identifiers,
            declared,
        }
    }
}

pub trait FromResolvedFile: PerFile {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>);
}

/// A file that declares a type.
pub struct ResolvedFile {
    pub unit: Arc<Unit>,
    pub code: Code,
    pub resolved: Resolved,
}

/// The parts of a table by name, each with a hash of all that it is computed with. A part is computed again for every
/// method when its hash changes, and it has a file of its own in each shard.
pub type Parts = BTreeMap<Text, u64>;

pub trait FromModels: Table {
    fn parts(manifest: &Manifest) -> Result<Parts>;

    /// A method's rows must not depend on the other methods.
    fn rows(part: &str, shard: &Modelled) -> Vec<Self>;
}

/// Some methods, with what the models make of them.
pub struct Modelled<'m> {
    pub models: &'m Loaded,
    pub methods: Vec<(MethodId, &'m Outputs)>,
}

/// For one method, an entry for each embedding and each network. `None` is yet to be computed.
pub struct Outputs {
    pub vectors: Vec<Option<Vec<f32>>>,
    /// Packed. Only behaviour networks need it.
    pub structure: Option<Blob>,
    pub activations: Vec<Option<Vec<Activation>>>,
}

impl Outputs {
    pub fn blank(models: &Loaded) -> Self {
        Self {
            vectors: vec![None; models.embeddings.len()],
            structure: None,
            activations: vec![None; models.networks.len()],
        }
    }

    pub fn vector(&self, embedding: usize) -> &[f32] {
        self.vectors[embedding].as_deref().expect("embedding comes first")
    }

    pub fn structure(&self) -> &Blob {
        self.structure.as_ref().expect("extraction comes first")
    }

    /// In order of the neurons' numbers.
    pub fn fired(&self, network: usize) -> &[Activation] {
        self.activations[network].as_deref().expect("activation comes first")
    }
}

/// A table that is worked out again for a whole shard whenever any of that shard's files changes or is resolved. No
/// aggregate can read it.
pub trait FromTables: Table {
    /// It has at most one part, with the table's name.
    fn parts(manifest: &Manifest) -> Result<Parts>;

    /// A method's rows must not depend on the other methods.
    fn rows(tables: &impl OtherTables, manifest: &Manifest) -> Result<Vec<Self>>;
}

/// The rows that some files have in the tables of the three kinds above.
pub trait OtherTables {
    /// Other columns may keep their defaults.
    fn read<T: Table>(&self, part: &str, columns: &[&str]) -> Result<Vec<T>>;
}

/// The dataflow's timestamp. It is always zero, since a graph is built for one snapshot.
pub type Time = u64;

pub type Facts<'scope, Fact, Count = isize> = VecCollection<'scope, Time, Fact, Count>;

/// A table of counts. A commit adds the counts of its new rows, and subtracts those of its old ones.
pub trait Aggregate: Keyed {
    /// Raise it when the same input gives other rows than before, here or in a summary.
    const REVISION: u32 = 1;
    /// The tables that it counts. They are not aggregates.
    const READS: &[&TableInfo];
    /// How many shards a worker counts before it sends the counts on.
    const SHARDS_PER_BATCH: usize = 1;
    /// In SQL, the condition that [`Self::is_public`] tests.
    const PUBLIC_ROWS: Option<&str> = None;

    /// What is counted.
    type Fact: ExchangeData + Hash;
    type Count: ExchangeData + Semigroup;
    /// Holds one worker's counts. A map spares the dataflow the facts that repeat.
    type Counter: Default + IntoIterator<Item = (Self::Fact, Self::Count)>;

    /// `sign` is 1 for rows that come, and -1 for rows that go.
    fn count(rows: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()>;

    /// Brings the workers' counts together. It sees only one snapshot's changes, so it must be linear: a threshold or
    /// a maximum belongs in a [`Summary`].
    fn sum(counts: Facts<'_, Self::Fact, Self::Count>) -> Facts<'_, Self::Fact, Self::Count> {
        counts.consolidate()
    }

    fn rows(fact: Self::Fact, count: Self::Count, rows: &mut Vec<Self>);

    fn is_public(&self) -> bool {
        true
    }
}

/// Some rows of one source, from one of the tables that an aggregate reads, and from one part of it.
pub struct Rows<'r> {
    pub repo: &'r str,
    pub models: &'r Loaded,
    /// A `Vec` of the table's rows.
    pub rows: &'r dyn Any,
}

impl Rows<'_> {
    /// Empty if they are of another table.
    pub fn of<T: Table>(&self) -> &[T] {
        self.rows.downcast_ref::<Vec<T>>().map_or(&[], Vec::as_slice)
    }
}

/// A small table that is written whole, from the totals of an aggregate.
pub trait Summary: Table {
    type Of: Aggregate<Fact = Key>;
    /// All that the table needs to know of one key.
    type Digest: Serialize + DeserializeOwned;

    /// `totals` are all the rows that one key now has.
    fn digest(totals: &[Self::Of]) -> Self::Digest;

    /// The keys that are not in `changed` are as they were when the `stored` rows were made.
    fn rows(stored: &[Self], changed: &FxHashMap<Key, Self::Digest>, manifest: &Manifest, models: &Loaded)
    -> Vec<Self>;
}
