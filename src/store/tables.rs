//! Every table. A column without documentation is internal, and is left out of the views.

use super::columns::{Blob, Column, ColumnInfo, Layout, Table, TableInfo, Timestamp, Value, table};
use super::keyed::keyed;
use crate::facts::{Key, MethodId, Text};

/// The tables that users query, each as a view of the same name.
pub const PUBLIC: [&TableInfo; 12] = [
    SnapshotRow::INFO,
    FileRow::INFO,
    TypeRow::INFO,
    MethodRow::INFO,
    CallRow::INFO,
    OverrideRow::INFO,
    NgramRow::INFO,
    EmbeddingRow::INFO,
    ActivationRow::INFO,
    NeuronRow::INFO,
    TagRow::INFO,
    HistoryRow::INFO,
];

/// How `files.problem` starts for a file that the pipeline leaves out.
pub const EXCLUDED: &str = "excluded by the pipeline";

table! {
    /// One row for each source, saying what was indexed.
    pub struct SnapshotRow in "snapshot" {
        /// The source's name.
        repo: Text,
        /// The revision that was asked for. NULL for a plain folder.
        rev: Option<Text>,
        /// The commit that it named. NULL for a plain folder, or a repository without commits.
        commit_id: Option<Text>,
        /// When this snapshot was published, in UTC.
        indexed_at: Timestamp,
    }
}

table! {
    /// One row for each `.java` file, whether or not it could be indexed.
    pub struct FileRow in "files" {
        /// The source's name.
        repo: Text,
        /// From the repository's root. Bytes that are not UTF-8 are written as `\xNN`.
        path: Text as Plain,
        /// git's id for the content, in hex.
        blob: Text as Plain,
        /// The number of lines. Zero if the file was not read.
        lines: i32 as Plain,
        /// The declared package. Empty for the unnamed one.
        package: Text,
        /// The folder that holds `src`, or else the source root. Empty at the top of the repository.
        module: Text,
        /// Whether the file is in a test source root, such as `src/test/java`.
        is_test: bool as Plain,
        /// Whether a header comment, `@Generated` or its folder says that a tool wrote it.
        is_generated: bool as Plain,
        /// What was not indexed, and why. NULL when the file is fully indexed.
        problem: Option<Text>,
    }
}

table! {
    /// One row for each class, interface, enum, record and annotation, local and anonymous ones included.
    pub struct TypeRow in "types" {
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The binary name, such as `java.util.Map$Entry`. Anonymous classes are numbered in source order.
        name: Text as Plain,
        /// `class`, `interface`, `enum`, `record` or `annotation`.
        kind: Text,
        /// The first line, annotations included.
        start_line: i32 as Plain,
        /// The last line.
        end_line: i32 as Plain,
        /// The binary names of the superclass, then of the interfaces.
        supertypes: Vec<Text>,
        /// The Javadoc, without comment markers.
        doc: Option<Text> as Plain,
    }
}

table! {
    /// One row for each method, constructor and initialiser block, and for each field or enum constant
    /// whose initialiser calls something.
    pub struct MethodRow in "methods" {
        /// Unique, and unchanged by edits to the body or moves within the file.
        method_id: MethodId as Plain,
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The binary name of the declaring type.
        type_name: Text,
        /// A constructor has its class's name, a field's initialiser the field's, and a block `<init>` or `<clinit>`.
        name: Text as Plain,
        /// The name and the parameter types as written, such as `put(K, List<V>)`.
        signature: Text as Plain,
        /// `method`, `constructor` or `initializer`.
        kind: Text,
        /// As written.
        modifiers: Vec<Text>,
        /// Their names as written, without `@` or arguments.
        annotations: Vec<Text>,
        /// The first line, annotations included.
        start_line: i32 as Delta,
        /// The last line.
        end_line: i32 as Delta,
        /// 1, plus each `if`, `?:`, `case`, `default`, loop, `&&` and `||`. Lambdas count; inner classes do not.
        complexity: i32,
        /// Equal for declarations with the same tokens, whatever their comments and layout.
        body_hash: i64 as Plain,
        /// The declaration, without its Javadoc.
        source: Text as Plain,
        /// The Javadoc, without comment markers.
        doc: Option<Text> as Plain,
        /// The names of the methods that it calls, in the order they are written.
        call_sequence: Vec<Text>,
    }
}

table! {
    /// One row for each call site.
    pub struct CallRow in "calls" {
        /// The caller. A call in a lambda belongs to the method around it.
        method_id: MethodId,
        /// The source's name.
        repo: Text,
        /// The file.
        path: Text,
        /// The line of the callee's name.
        line: i32 as Delta,
        /// Its column, from 1, in Unicode code points.
        col: i32,
        /// `call`, `new`, `reference`, `this` or `super`.
        kind: Text,
        /// The name as written: the class's for `new`, and `new` for a constructor reference.
        callee: Text,
        /// The erased type of what stands before the dot or the `::`, or the missing type that a static import
        /// takes the callee from. Otherwise NULL.
        receiver_type: Option<Text>,
        /// The binary name of the type that declares the target.
        target_type: Option<Text>,
        /// The target's erased parameter types.
        target_parameters: Option<Vec<Text>>,
        /// The target's `method_id`, when it is in the index.
        target_id: Option<MethodId>,
        /// Why the target is not known. NULL when it is.
        unresolved: Option<Text>,
    }
}

impl CallRow {
    /// Reads `kind` and `callee`.
    pub fn is_to_constructor(&self) -> bool {
        ["new", "this", "super"].contains(&self.kind.as_str()) || self.callee == "new"
    }
}

table! {
    /// One row for each method and each method above it that it overrides or implements, directly or not.
    pub struct OverrideRow in "overrides" {
        /// The overriding method.
        method_id: MethodId as Plain,
        /// The source's name.
        repo: Text,
        /// The overriding method's file.
        path: Text,
        /// The name that both have.
        name: Text,
        /// The binary name of the type that declares the overridden method.
        target_type: Text,
        /// Its erased parameter types.
        target_parameters: Vec<Text>,
        /// Its `method_id`, when it is in the index.
        target_id: Option<MethodId>,
    }
}

table! {
    /// How often each name is called after each context. Every call is counted once.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct NgramRow in "call_ngrams" {
        key: Key as Delta,
        /// The last four of the method's name and its earlier calls, separated by spaces.
        context: Text as Plain,
        /// The name called next.
        callee: Text as Plain,
        /// How often.
        count: i64,
    }
}

table! {
    /// One row for each method and each embedding of the pipeline.
    pub struct EmbeddingRow in "embeddings" {
        /// The embedding's name in the pipeline.
        embedding: Text,
        /// The method.
        method_id: MethodId as Plain,
        /// Compare with `list_cosine_similarity`.
        vector: Vec<f32> as Planes,
    }
}

table! {
    /// One row for each neuron that fires for a method. Zeros have no row.
    pub struct ActivationRow in "activations" {
        /// The network's name in the pipeline.
        network: Text,
        /// The method.
        method_id: MethodId,
        /// From 0.
        layer: i32 as Delta,
        /// From 0 within the layer.
        neuron: i32 as Plain,
        /// Above zero.
        value: f32 as Planes,
    }
}

impl ActivationRow {
    /// Every column but the network, which a file of activations has only one of.
    pub const VALUES: &[&str] = &["method_id", "layer", "neuron", "value"];
}

table! {
    /// One row for each method and each tag that it has.
    pub struct TagRow in "tags" {
        /// The tag's name.
        tag: Text,
        /// The method.
        method_id: MethodId as Plain,
        /// From 0.5 to 1. The higher it is, the likelier that the tag is right.
        score: f32 as Planes,
    }
}

impl TagRow {
    pub const COLUMNS: &[&str] = &["tag", "method_id", "score"];
}

table! {
    /// One row for each neuron, with its statistics over all methods.
    pub struct NeuronRow in "neurons" {
        /// The network's name in the pipeline.
        network: Text,
        /// From 0.
        layer: i32 as Delta,
        /// From 0 within the layer.
        neuron: i32 as Delta,
        /// In nats, over 1,000 even bins from zero to the neuron's largest activation in training.
        entropy: f64 as Plain,
        /// The entropy divided by the logarithm of the number of occupied bins.
        normalised_entropy: f64 as Plain,
        /// `dead` (never fires), `selective`, or `dense` (fires for more than a tenth of the methods).
        class: Text,
        /// `low` (under 0.03), `middle` or `high` (over 1). The rarest detectors are `low`, and not dead.
        entropy_band: Text,
        /// The share of methods for which it fires.
        fire_rate: f64 as Plain,
        /// The word, call, type or construct that its top methods share. NULL if none held in training.
        name: Option<Text> as Plain,
        fired: i64 as Plain,
        above_first: i64 as Plain,
        bins_above_first: i32 as Plain,
        weight: f64 as Plain,
    }
}

table! {
    /// One row for each commit that changed a method. Empty until `dendra history --fill`.
    pub struct HistoryRow in "method_history" {
        /// The method's id in the newest commit that has it, followed through moves and renames.
        method_id: MethodId,
        /// The source's name.
        repo: Text,
        /// The commit, on the first-parent line.
        commit_id: Text,
        /// The commit's time, in UTC.
        committed_at: Timestamp,
        /// The author's name.
        author: Text,
        /// The first line of the commit message.
        subject: Text,
        /// `added`, `removed`, `changed`, `moved` or `renamed`.
        change: Text,
        /// The method's file in that commit.
        path: Text,
        /// Its type in that commit.
        type_name: Text,
        /// Its signature in that commit.
        signature: Text,
    }
}

table! {
    /// Each file's declarations.
    pub struct OutlineRow in "outlines" {
        repo: Text,
        path: Text as Plain,
        outline: Blob as Plain,
    }
}

table! {
    /// What each file looked up when it was last resolved, so that those lookups can be retracted.
    pub struct FileLookupsRow in "file_lookups" {
        path: Text as Plain,
        keys: Vec<Key>,
    }
}

table! {
    /// The files that looked up each key.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct LookupRow in "lookups" {
        key: Key as Delta,
        file: Key,
        count: i64 as Delta,
    }
}

table! {
    /// The files behind each file key, top-level type and nickname.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct PlaceRow in "places" {
        key: Key as Delta,
        repo: Text,
        path: Text as Plain,
        count: i64 as Delta,
    }
}

table! {
    /// How many methods fall in each bin of each neuron.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct BinRow in "histograms" {
        key: Key as Delta,
        bin: i32 as Delta,
        count: i64 as Delta,
    }
}

keyed!(NgramRow by (context, callee) in groups of 4096);
keyed!(LookupRow by (file) in groups of 16384);
keyed!(PlaceRow by (repo, path) in groups of 1024);
keyed!(BinRow by (bin) in groups of 16384);
